"""The Modbus TCP producer.

`registers` and `addresses` say what a vendor's table means. `polling` keeps the period, and reads each `unit` over one
`connection`, in the requests of its `plan`.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from producers.extras import require
from producers.log import ReportingProducer, log
from producers.modbus.addresses import Table
from producers.modbus.registers import IN_LOWER_CASE, IN_UPPER_CASE, Order, Register, Sensor
from stream_ad.producer import Produced
from stream_ad.settings.section import Section

require("pymodbus", "modbus")

from producers.modbus.connection import Connection  # noqa: E402
from producers.modbus.polling import Poller  # noqa: E402
from producers.modbus.unit import Unit  # noqa: E402


class Device(Section):
    """One of several units behind a gateway."""

    asset: str = Field(min_length=1)
    """The asset that its sensors belong to. Several devices may share one."""
    unit_id: int = Field(ge=0, le=255)
    """Its unit id, which is its address on the serial line."""
    registers: tuple[Register, ...] = ()
    """Its sensors, in place of the producer's `registers`."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        asset, colon, unit_id = given.rpartition(":")
        if not colon:
            raise ValueError("write ASSET:UNIT_ID, as in pump-7:3")
        return {"asset": asset, "unit_id": unit_id}


class Modbus(ReportingProducer):
    """Polls the registers of a Modbus TCP device, or of the units behind a gateway."""

    host: str = "127.0.0.1"
    """The device or gateway."""
    port: int = Field(502, ge=1, le=65_535)
    """Its port."""
    registers: tuple[Register, ...] = ()
    """The sensors: each a table, or text such as `flow:40001:float32` or `level:input:7:int16:scale=0.1`."""
    asset: str | None = Field(None, min_length=1)
    """The asset's name; `host` if unset."""
    unit_id: int = Field(1, ge=0, le=255)
    """The device's unit id. Some that are reached without a gateway want 255 or 0."""
    devices: tuple[Device, ...] = ()
    """Several units, in place of `asset` and `unit_id`: each a table, or text such as `pump-7:3`."""
    table: Annotated[Table | None, IN_LOWER_CASE] = None
    """The table of the registers that name none. If unset, their addresses are as in 40001 or 400001."""
    first_address: int | None = Field(None, ge=0, le=1)
    """Whether addresses that come with a table count from 0 or 1. If unset: from 0, and one like 40001 is refused."""
    order: Annotated[Order, IN_UPPER_CASE] = "ABCD"
    """The order in which the bytes of 32 and 64-bit values arrive, where A is the highest."""
    period_s: float = Field(1.0, ge=0.01, le=86_400)
    """The time between polls, each of which gives a row."""
    timeout_s: float = Field(1.0, gt=0, le=60)
    """How long to wait for a connection or a reply."""
    pause_s: float = Field(0.0, ge=0, le=10)
    """A pause before each request, for devices that cannot take one straight after another."""
    max_registers: int = Field(125, ge=1, le=125)
    """The most registers in one request. A single value is never divided."""
    max_gap: int | None = Field(None, ge=0)
    """The most unlisted addresses in a row that a request may read to reach the next sensor. If unset, any number."""

    @field_validator("host")
    @classmethod
    def _is_only_a_host(cls, host: str) -> str:
        labels = host.removesuffix(".").split(".")
        if host.count(":") == 1 or set(host) & set("/@ ") or not all(0 < len(label) < 64 for label in labels):
            raise ValueError("expected a name or an IP address alone; the port has a setting of its own")
        return host

    @model_validator(mode="after")
    def _check_sensors(self) -> Self:
        if self.devices and self.model_fields_set & {"asset", "unit_id"}:
            raise ValueError("give either devices, or asset and unit_id")
        for name, count in Counter(map(str, self._sensors())).items():
            if count > 1:
                raise ValueError(f"{count} registers are named {name}")
        return self

    def _sensors(self) -> list[Sensor]:
        sensors = []
        for device in self.devices or [Device(asset=self.asset or self.host, unit_id=self.unit_id)]:
            if not (registers := device.registers or self.registers):
                raise ValueError(f"{device.asset} has no registers; give some, as in registers=flow:40001:float32")
            for register in registers:
                try:
                    sensor = Sensor.of(
                        register, device.asset, device.unit_id, self.table, self.first_address, self.order
                    )
                except ValueError as error:
                    raise ValueError(f"the register {register.name}: {error}") from error
                sensors.append(sensor)
        return sensors

    def read(self) -> Iterator[Produced]:
        sensors = self._sensors()
        warnings = self.run_warnings()
        with closing(Connection(self.host, self.port, self.timeout_s, self.pause_s)) as connection:
            units = []
            for unit_id in dict.fromkeys(sensor.unit_id for sensor in sensors):
                own = [sensor for sensor in sensors if sensor.unit_id == unit_id]
                units.append(Unit(own, connection, warnings, self.max_registers, self.max_gap))
                log.info("polling %s (addresses from 0)", units[-1])
            yield from Poller(sensors, units, self.period_s, self.timeout_s).rows()
