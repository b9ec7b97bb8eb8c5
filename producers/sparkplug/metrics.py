"""Reads the metrics of one node or device as samples of sensors, by what its birth has said of them."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from producers.log import RecurringWarnings
from producers.runtime.arrays import LONGEST_ARRAY, elements_by_suffix
from producers.runtime.losses import BAD_QUALITY
from producers.sparkplug import datatypes
from producers.sparkplug.datatypes import NO_MEASUREMENTS, TEXT_TYPES, DataType, SampleValue, Scalar, scalar, text
from producers.sparkplug.message import SparkplugMessage, stamp_ms
from producers.sparkplug.properties import TemplateUnits, has_good_quality, stated_unit

LONGEST_NAME = 1000

_CONTROLS = ("node control/", "device control/")
_DESCRIPTIONS = ("properties/", "node properties/", "device properties/", "node info/", "device info/")


class MetricSample(NamedTuple):
    """One value of one sensor."""

    sensor: str
    value: SampleValue
    time_ms: int | None
    is_historical: bool
    unit: str | None


class _Instance(NamedTuple):
    """The instance of a template that some metrics are members of, and what they inherit from it."""

    path: str = ""  # its name and a slash
    templates: tuple[tuple[str, str], ...] = ()  # of it and those around it, outermost first: the template and path
    time_ms: int | None = None
    is_historical: bool = False
    is_good: bool = True


class MetricTable:
    """The names, aliases, types and units that the latest birth declared.

    Aliases are looked up for each device apart. The specification has them unique in a node, but many nodes number each
    device's from the start, and some each instance's.
    """

    def __init__(
        self, template_units: TemplateUnits, good_quality: Collection[str], warnings: RecurringWarnings
    ) -> None:
        self.has_met_unknown_alias = False  # in the latest message
        self._template_units = template_units
        self._good_quality = good_quality
        self._warnings = warnings
        self._topic = ""  # of the message that is being read
        self._is_birth = False
        self._names: dict[tuple[str, int], str | None] = {}  # by instance and alias; `None` if two have that alias
        self._types: dict[str, int] = {}
        self._units: dict[str, str] = {}
        self._parts: dict[str, dict[str, None]] = {}  # by metric: the elements, columns or members that it has had
        self._part_count = 0

    @property
    def entries(self) -> int:
        return len(self._names) + len(self._types) + len(self._units) + self._part_count

    def clear(self) -> None:
        for table in (self._names, self._types, self._units, self._parts):
            table.clear()
        self._part_count = 0

    def read(self, message: SparkplugMessage) -> list[MetricSample]:
        self._topic = str(message.topic)
        self._is_birth = message.topic.is_birth
        self.has_met_unknown_alias = False
        if self._is_birth:
            self.clear()
        return [sample for metric in message.payload.metrics for sample in self._samples(metric, _Instance())]

    def _samples(self, metric: Any, instance: _Instance) -> Iterator[MetricSample]:
        name = self._name_of(metric, instance)
        if name is None or not self._is_measurement(name, metric):
            return
        field = metric.WhichOneof("value")
        is_good = instance.is_good and not metric.is_null and has_good_quality(metric, self._good_quality)
        time_ms = stamp_ms(metric) or instance.time_ms
        is_historical = metric.is_historical or instance.is_historical
        if field == "template_value":
            template = (text(metric.template_value.template_ref), f"{name}/")
            inner = _Instance(f"{name}/", (*instance.templates, template), time_ms, is_historical, is_good)
            members = [each for member in metric.template_value.metrics for each in self._samples(member, inner)]
            self._note_parts(name, [member.sensor for member in members])
            yield from members
            if is_good or members:
                return
        unit = self._unit_of(name, metric, instance)
        if field is None and is_good and not self._is_birth:
            if not metric.HasField("properties"):  # which may change alone
                self._warnings.drop(self._topic, "left out metrics that have no value, or one of an unknown kind", name)
            return
        for sensor, value in self._values(name, metric).items():
            if is_good:
                yield MetricSample(sensor, value, time_ms, is_historical, unit)
                continue
            if not metric.is_null:
                self._warnings.drop(self._topic, BAD_QUALITY, sensor)
            if not datatypes.is_waveform(value):
                yield MetricSample(sensor, self._missing(sensor, value), time_ms, is_historical, unit)

    def _name_of(self, metric: Any, instance: _Instance) -> str | None:
        if not metric.name:
            name = self._names.get((instance.path, metric.alias)) if metric.HasField("alias") else None
            if name is None:
                self.has_met_unknown_alias = True
                self._warnings.drop(
                    self._topic, "left out values whose alias no birth has named", f"alias {metric.alias}"
                )
            return name
        name = instance.path + text(metric.name)
        if len(name) > LONGEST_NAME:
            self._warnings.drop(self._topic, f"left out metrics named with over {LONGEST_NAME:,} characters", name[:80])
            return None
        if self._is_birth and metric.HasField("alias"):
            key = (instance.path, metric.alias)
            self._names[key] = name if self._names.get(key, name) == name else None
        if metric.datatype:
            self._types[name] = metric.datatype
        return name

    def _is_measurement(self, name: str, metric: Any) -> bool:
        folded = name.lower()
        if folded == "bdseq" or folded.startswith(_CONTROLS):
            return False
        if metric.template_value.is_definition:
            self._template_units.define(name, metric.template_value)
            return False
        if folded.startswith(_DESCRIPTIONS) or self._types.get(name) in NO_MEASUREMENTS:
            self._warnings.drop(
                self._topic, "left out properties, dates, ids, files and lists of text", name, quietly=True
            )
            return False
        return True

    def _unit_of(self, name: str, metric: Any, instance: _Instance) -> str | None:
        inherited = self._template_units.of_member(name, instance.templates) if self._is_birth else None
        if unit := stated_unit(metric) or inherited:
            self._units[name] = unit
        return self._units.get(name)

    def _values(self, name: str, metric: Any) -> dict[str, SampleValue]:
        """By sensor: the metric's value, or those of its parts, among which any that it no longer has are missing."""
        field = metric.WhichOneof("value")
        datatype = metric.datatype or self._types.get(name, DataType.UNKNOWN)
        parts: dict[str, SampleValue] = {}
        try:
            if field == "bytes_value":
                elements = datatypes.array(metric.bytes_value, datatype)
                if len(elements) > LONGEST_ARRAY:
                    return self._end_parts(name) | {name: elements}
                parts = _elements(name, elements)
            elif field == "dataset_value":
                parts = _columns(name, metric.dataset_value)
            elif datatype == DataType.UNKNOWN and datatypes.is_integer(metric):
                raise ValueError("an integer whose type, and so its sign, no birth has stated")
            elif datatype <= DataType.TEXT and name not in self._parts:
                value = scalar(metric, datatype)
                return {name: self._missing(name, value) if value is None else value}
        except ValueError as error:
            self._warnings.drop(
                self._topic, "left out metrics that cannot be read as sensors", name, f"{name}: {error}"
            )
        self._note_parts(name, parts)
        return {sensor: self._missing(sensor, None) for sensor in self._parts.get(name, ())} | parts

    def _note_parts(self, name: str, sensors: Collection[str]) -> None:
        if sensors:
            parts = self._parts.setdefault(name, {})
            self._part_count += sum(sensor not in parts for sensor in sensors)
            parts.update(dict.fromkeys(sensors))

    def _end_parts(self, name: str) -> dict[str, SampleValue]:
        """A waveform's birth may hold a placeholder such as `[0]`, whose elements must not be repeated for ever."""
        parts = self._parts.pop(name, {})
        self._part_count -= len(parts)
        return dict.fromkeys(parts)

    def _missing(self, sensor: str, value: SampleValue) -> Scalar:
        """Missing text is empty, since `None` would make a sensor of a text that is no state."""
        return "" if isinstance(value, str) or self._types.get(sensor) in TEXT_TYPES else None


def _elements(name: str, elements: Any) -> dict[str, SampleValue]:
    by_suffix = elements_by_suffix([float(str(element)) for element in elements]) or {}
    return {name + suffix: element for suffix, element in by_suffix.items()}


def _columns(name: str, data_set: Any) -> dict[str, SampleValue]:
    """A data set of one row is a record. Nothing says whether several rows are times, places or anything else."""
    if len(data_set.rows) > 1:
        raise ValueError(f"a data set of {len(data_set.rows):,} rows, where only a single row is read")
    cells = data_set.rows[0].elements if data_set.rows else ()
    return {
        f"{name}/{text(column[:LONGEST_NAME])}": scalar(cell, datatype)
        for column, datatype, cell in zip(data_set.columns, data_set.types, cells, strict=False)
        if datatype not in NO_MEASUREMENTS
    }
