"""For producers that know better than the runtime what a value's arrival says of its age."""

from typing import Protocol, Self, runtime_checkable

from stream_ad.producer import Row, TagValue, Time
from stream_ad.settings.aligner import AlignerSettings


@runtime_checkable
class DatesOwnValues(Protocol):
    """A producer that applies `aligner.use_arrival_time` itself. The runtime then keeps whatever time it gives."""

    def with_aligner(self, settings: AlignerSettings) -> Self:
        """The producer as it runs before an aligner with these settings."""


def dated(item: Row | TagValue, time: Time) -> Row | TagValue:
    """The item with another time, and with the units that it states."""
    if isinstance(item, Row):
        return item._replace(time=time).with_units(item.units)
    return item._replace(time=time).with_unit(item.unit)
