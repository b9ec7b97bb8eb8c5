"""What a source of readings implements. docs/connecting.md has the tutorial."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from datetime import datetime
from threading import Event
from typing import NamedTuple, Self, SupportsFloat

from numpy.typing import ArrayLike

from stream_ad.readings import Readings
from stream_ad.settings.section import Section

Time = datetime | str | float | None
"""A datetime, ISO 8601 text, or a count of s, ms, µs or ns since 1970, told apart by size. `None` means now."""

Value = SupportsFloat | str | None
"""A number or boolean, perhaps as text. `None`, NaN and other text mean missing, but for the text of a state."""


class Row(NamedTuple):
    """The sensors of one asset, measured together. A row is sent without aligning."""

    asset: str
    values: Mapping[str, Value]
    time: Time = None

    @property
    def units(self) -> Mapping[str, str] | None:
        return self._units if isinstance(self, _RowWithUnits) else None

    def with_units(self, units: Mapping[str, str] | None) -> "Row":
        """The same row, which also states the unit of some sensors, such as `°C`. It is enough to do so once."""
        if not units:
            return self
        stating = _RowWithUnits(*self)
        stating._units = units
        return stating


class _RowWithUnits(Row):
    """The units are no field, since programs unpack a row into its three."""

    _units: Mapping[str, str] | None = None


class TagValue(NamedTuple):
    """One value of one tag. The aligner makes rows of them.

    `tag` is a name such as `pump-7/flow`, which `[aligner]` maps to an asset and a sensor, or is that pair itself.
    A value that is not `good` makes the sensor missing.
    """

    tag: str | tuple[str, str]
    value: Value
    time: Time = None
    good: bool = True

    @property
    def unit(self) -> str | None:
        return self._unit if isinstance(self, _TagValueWithUnit) else None

    def with_unit(self, unit: str | None) -> "TagValue":
        """The same value, which also states its tag's unit, such as `°C`. It is enough to do so once."""
        if not unit:
            return self
        stating = _TagValueWithUnit(*self)
        stating._unit = unit
        return stating


class _TagValueWithUnit(TagValue):
    """The unit is no field, since programs unpack a value into its four."""

    _unit: str | None = None


class Waveform(NamedTuple):
    """Some evenly spaced samples of one channel, in a piece of any size. `[vibration]` makes rows of their blocks.

    `tag` is as for `TagValue`. `time` is that of the first sample; without one, the last was measured just now.
    Without `rate_hz`, `vibration.rate_hz` counts.
    """

    tag: str | tuple[str, str]
    samples: ArrayLike
    rate_hz: float | None = None
    time: Time = None
    unit: str | None = None


Produced = Row | TagValue | Waveform | Readings | Event | None


class Producer(Section):
    """A source of readings. It is a frozen pydantic model, whose fields are its settings.

    A generator function will do in its place; its parameters are then the settings.
    """

    @abstractmethod
    def read(self) -> Iterable[Produced]:
        """Connect, and yield what the source gives. This runs in a thread of its own, and may block.

        `yield` itself blocks while Kafka is slow or down. Yield `None` when idle: at shutdown the generator is
        closed at its next `yield`, and abandoned if that takes more than a few seconds. Yield an `Event` to have
        it set once everything before it is safe in Kafka, which is the moment to acknowledge it to the source.

        An `OSError`, such as `ConnectionError`, means "try later": `read` is called again after a pause. Returning
        or raising anything else ends the run, once what was yielded is sent.
        """

    def for_dry_run(self) -> Self:
        """The producer as `--dry-run` runs it. Override this if reading disturbs a live run's place in the source."""
        return self
