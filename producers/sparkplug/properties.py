"""What a metric's properties say of its quality and its unit."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from producers.sparkplug.datatypes import DataType, Scalar, scalar, text

_GOOD_CODES = range(192, 256)  # the specification's 192, and OPC's and Ignition's shades of it
_UNIT_KEYS = ("engunit", "engunits", "engineeringunit", "engineeringunits", "unit", "units", "uom", "unitofmeasure")
_LONGEST_TEXT = 200


def has_good_quality(metric: Any, good_quality: Collection[str]) -> bool:
    """A metric without a `Quality` is good. `good_quality` has further codes that are."""
    quality = _property(metric, ["quality"])
    return quality is None or quality in _GOOD_CODES or str(quality).lower() in map(str.lower, good_quality)


def stated_unit(metric: Any) -> str | None:
    unit = _property(metric, _UNIT_KEYS)
    return unit[:_LONGEST_TEXT] if isinstance(unit, str) else None


class TemplateUnits:
    """The units in one node's definitions of templates, which instances need not repeat."""

    def __init__(self) -> None:
        self._units: dict[tuple[str, str], str] = {}  # by template and member

    @property
    def entries(self) -> int:
        return len(self._units)

    def clear(self) -> None:
        self._units.clear()

    def define(self, template: str, definition: Any) -> None:
        for member, unit in _units_of_members(definition, ""):
            self._units[template, member] = unit

    def of_member(self, name: str, templates: Iterable[tuple[str, str]]) -> str | None:
        """`templates` has, outermost first, those that the metric is within, each with the path of its instance."""
        units = (self._units.get((template, name.removeprefix(path))) for template, path in templates)
        return next(filter(None, units), None)


def _units_of_members(template: Any, path: str) -> Iterator[tuple[str, str]]:
    for member in template.metrics:
        name = path + text(member.name[:_LONGEST_TEXT])
        if unit := stated_unit(member):
            yield name, unit
        yield from _units_of_members(member.template_value, f"{name}/")


def _property(metric: Any, keys: Iterable[str]) -> Scalar:
    """The first of these properties that has a value. Letter case, spaces and `_` in their keys do not count."""
    if not metric.HasField("properties"):
        return None
    own_keys = (text(key).lower().replace("_", "").replace(" ", "") for key in metric.properties.keys)
    by_key = dict(zip(own_keys, metric.properties.values, strict=False))
    values = (scalar(by_key[key], DataType.UNKNOWN) for key in keys if key in by_key)
    return next((value for value in values if value not in (None, "")), None)
