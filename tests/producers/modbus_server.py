"""pymodbus's own server on loopback, with units that can refuse, ignore or delay a request."""

import asyncio
import threading
from functools import partial

from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from tests.servers import free_port


class Gateway:
    """`units` is {unit id: {table: {address: number}}}. A register that it lacks is refused, and a unit is silent.

    `fault(unit_id, address, count)` may return an exception code, or the seconds by which to delay the reply.
    """

    def __init__(self, units):
        self.port = free_port()
        self.requests = []  # (unit id, function code, address, count)
        self.fault = lambda unit_id, address, count: None
        self.rewrite = lambda reply: reply
        self._units = units
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.start()

    def start(self):
        self._run(self._serve())

    def stop(self):
        self._run(self._server.shutdown())

    def close(self):
        self.stop()
        self._run(self._cancel_delayed_replies())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    async def _cancel_delayed_replies(self):
        delayed = asyncio.all_tasks() - {asyncio.current_task()}
        for task in delayed:
            task.cancel()
        await asyncio.gather(*delayed, return_exceptions=True)

    async def _serve(self):
        self._server = ModbusTcpServer(
            [self._device(unit_id, tables) for unit_id, tables in self._units.items()],
            address=("127.0.0.1", self.port),
            ignore_missing_devices=True,
            trace_pdu=self._trace,
        )
        await self._server.serve_forever(background=True)

    def _device(self, unit_id, tables):
        def bits(table):
            values = [bool(tables.get(table, {}).get(address)) for address in range(2048)]
            return [SimData(0, values=values, datatype=DataType.BITS)]

        def registers(table):
            words = sorted(tables.get(table, {0: 0}).items())
            return [SimData(address, values=word, datatype=DataType.REGISTERS) for address, word in words]

        blocks = (bits("coil"), bits("discrete"), registers("holding"), registers("input"))
        return SimDevice(unit_id, blocks, action=partial(self._act, unit_id))

    async def _act(self, unit_id, function_code, first, address, count, registers, written):
        fault = self.fault(unit_id, address, count)
        return await asyncio.sleep(fault) if isinstance(fault, float) else fault

    def _trace(self, is_sending, pdu):
        if is_sending:
            return self.rewrite(pdu)
        self.requests.append((pdu.dev_id, pdu.function_code, pdu.address, pdu.count))
        return pdu
