"""The connection to a Modbus device or gateway. It can only read."""

import logging
import socket
import time

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ConnectionException, ModbusException
from pymodbus.pdu import ModbusPDU

from producers.modbus.addresses import BIT_TABLES, Span, Table

_EXCEPTIONS = {
    1: "illegal function",
    2: "illegal data address",
    3: "illegal data value",
    4: "device failure",
    5: "still working",
    6: "device busy",
    10: "the gateway has no path to it",
    11: "it does not answer the gateway",
}
_OF_ADDRESSES = (2, 3, 4)  # devices give each of these for an address that they lack, or for too many at once
_OF_GATEWAYS = (10, 11)


class Refused(Exception):
    """The unit replied with an exception code."""

    def __init__(self, code: int) -> None:
        super().__init__(f"exception {code}, {_EXCEPTIONS.get(code, 'of no known meaning')}")
        self.may_be_of_address = code in _OF_ADDRESSES


class NoReply(Exception):
    """Nothing came from the unit that is the reply to the request."""


class Connection:
    """Sends one request at a time, and connects whenever it has to."""

    def __init__(self, host: str, port: int, timeout_s: float, pause_s: float) -> None:
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it logs each failure that it raises
        self._address = (host, port)
        self.timeout_s = timeout_s
        self._pause_s = pause_s
        self._client = ModbusTcpClient(host, port=port, timeout=timeout_s, retries=0)

    def read(self, unit_id: int, table: Table, span: Span) -> list[int]:
        """A number for each address. Raises `Refused`, `NoReply`, or `ConnectionError` if it cannot connect."""
        try:
            reply = self._ask(unit_id, table, span)
            return _numbers(reply, table, span)
        except NoReply:
            self.close()  # so that a reply that is still on its way is never taken for the next one
            raise

    def close(self) -> None:
        self._client.close()  # type: ignore[no-untyped-call]

    def _ask(self, unit_id: int, table: Table, span: Span) -> ModbusPDU:
        client = self._client
        function_code, read = {
            "coil": (1, client.read_coils),
            "discrete": (2, client.read_discrete_inputs),
            "holding": (3, client.read_holding_registers),
            "input": (4, client.read_input_registers),
        }[table]
        is_new = not client.connected
        if is_new:
            self._connect()
        time.sleep(self._pause_s)
        try:
            reply = read(span.start, count=span.size, device_id=unit_id)
        except (ConnectionException, OSError) as error:
            if is_new:
                raise NoReply("the connection was closed") from error
            self.close()  # devices hang up on a connection that was idle, which is no outage
            return self._ask(unit_id, table, span)
        except ModbusException as error:
            raise NoReply(f"no valid reply within timeout_s, {self.timeout_s:g} s") from error
        if reply.function_code & 0x7F != function_code:
            raise NoReply("the reply is to another function")
        return reply

    def _connect(self) -> None:
        try:  # pymodbus's own `connect` does not tell why it failed
            self._client.socket = socket.create_connection(self._address, self.timeout_s)
        except OSError as error:
            host, port = self._address
            raise ConnectionError(f"no connection to the Modbus device at {host}:{port}: {error}") from error


def _numbers(reply: ModbusPDU, table: Table, span: Span) -> list[int]:
    if reply.isError():
        refusal = Refused(reply.exception_code)
        raise NoReply(str(refusal)) if reply.exception_code in _OF_GATEWAYS else refusal
    if table in BIT_TABLES:
        numbers = list(map(int, reply.bits))
        expected = span.size + -span.size % 8  # whole bytes
    else:
        numbers = list(reply.registers)
        expected = span.size
    if len(numbers) != expected:
        raise NoReply(f"the reply holds {len(numbers)} values in place of {expected}")
    return numbers
