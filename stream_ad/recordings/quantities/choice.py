"""Chooses a sensor's scale from all the units in which the recordings give its values."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from stream_ad.recordings.quantities.scales import Scale, scale_of
from stream_ad.wording import counted, listed

LEAST_SHARE = 0.1  # of a column's cells that must have a unit. Fewer are remarks, such as `2 h`
COLDEST_KELVIN = 170  # below which `K` more likely means thousands
_NAMES_THINGS = re.compile(r"batch|charge|recipe|grade|shift|(?<![a-z])(lot|id|code|name|type|class)(?![a-z])", re.I)
_NAMES_PROSE = re.compile(r"(?:comment|remark|note|message|description|product|kommentar|bemerkung)s?", re.I)
_NAMES_TEMPERATURE = re.compile(r"(?i:temp|kelvin|superheat|subcool)|(?<![A-Za-z])d?T(?![A-Za-z])")
_NAMES_MEASUREMENT = re.compile(r"(?i:curr|amp|strom|temp|volt|power|load|level|time|weight|force)|\bI\d?\b")


@dataclass
class UnitCensus:
    """What one sensor's cells hold, besides plain numbers."""

    in_cells: Counter[str] = field(default_factory=Counter)  # by unit
    in_column: Counter[str] = field(default_factory=Counter)  # by unit: the values beside it in a column of units
    in_headers: Counter[str] = field(default_factory=Counter)  # by unit: the files whose row of units states it
    like_codes: int = 0  # of the cells with a unit: those such as `1A`, which may be names
    other_suffixes: int = 0  # cells such as `2 Fault` and `3rd`
    other_texts: int = 0
    smallest: float = math.inf  # of the numbers that have a unit, without their signs
    plain_numbers: int = 0  # other than zero, which is the same in every scale


@dataclass(frozen=True)
class Conversion:
    """How a sensor's values come onto one scale."""

    unit: str | None
    factors: dict[str, float]  # by the unit as it is written. A cell in any other unit is missing
    warnings: list[str]


def choose_conversion(sensor: str, census: UnitCensus, configured: str | None, stated: str | None) -> Conversion | None:
    """`None` if the values stay as a plain reading gives them.

    The scale is that of the `configured` unit, or else of the one `stated` in a heading, if the values convert to it.
    """
    wanted = [unit for unit in (configured, stated) if unit]
    in_cells = census.in_cells if _has_units_in_cells(sensor, census, wanted) else Counter()
    if not in_cells and len(census.in_column) < 2:
        return None
    counts = in_cells + census.in_column
    scales = {unit: scale_of(unit) or Scale(unit) for unit in sorted(counts)}
    warnings = []
    if "K" in scales:
        if _is_kelvin(sensor, census, scales, wanted):
            scales["K"] = Scale("K")
        if len(scales) == 1 and not (wanted or census.plain_numbers or _NAMES_TEMPERATURE.search(sensor)):
            meaning, other = ("kelvin", "what it counts") if scales["K"].base else ("thousands", '"K"')
            warnings.append(f"K in {sensor!r} is read as {meaning}; if that is wrong, set its unit to {other}")

    if len({scales[unit].base for unit in census.in_column}) > 1:
        return None  # the recordings warn of a sensor that is stated in two units
    by_base: Counter[str] = Counter()
    for written, scale in scales.items():
        by_base[scale.base] += counts[written]
    base = next((base for base in _bases(wanted) if base in by_base), by_base.most_common(1)[0][0])
    own = {unit: scale for unit, scale in scales.items() if scale.base == base}
    if others := [unit for unit in scales if unit not in own]:
        cells = counted(sum(counts[unit] for unit in others), "cell")
        warnings.append(
            f"{sensor!r} has {cells} in {listed(others)}, which cannot be converted to {listed(own)} and count as "
            "missing; set its unit to choose"
        )

    unit, factor = _target(own, wanted, may_float=bool(in_cells) and not census.plain_numbers)
    factors = {written: scale.factor / factor for written, scale in own.items()}
    if unit and (converted := [written for written in own if factors[written] != 1]):
        plain = ", and numbers without a unit are taken to be in it" if census.plain_numbers else ""
        cure = "" if unit == configured else "; set its unit for another scale"
        warnings.append(f"{sensor!r} is converted from {listed(converted)} to {unit}{plain}{cure}")
    return Conversion(unit, factors, warnings)


def reconcile_headers(sensor: str, census: UnitCensus, configured: str | None) -> Conversion | None:
    """For a sensor that some files state in kW and others in W. Any other difference is not converted."""
    if len(census.in_headers) < 2 or census.in_cells or census.in_column:
        return None
    return choose_conversion(sensor, UnitCensus(in_column=census.in_headers), configured, None)


def _has_units_in_cells(sensor: str, census: UnitCensus, wanted: list[str]) -> bool:
    """Whether the cells that look like quantities are so, and not names or remarks."""
    cells = census.in_cells.total()
    bases = set(_bases(census.in_cells))
    if not cells:
        return False
    if bases & set(_bases(wanted)):
        return True
    if _NAMES_PROSE.fullmatch(sensor):
        return False
    if census.other_suffixes >= cells or (_NAMES_THINGS.search(sensor) and len(bases) > 1):
        return False
    if census.like_codes == cells:
        is_measured = bool(_NAMES_MEASUREMENT.search(sensor)) or set(census.in_cells) <= set("VWkK%°")
        if not is_measured or _NAMES_THINGS.search(sensor):
            return False
    are_multiples = bases == {""}  # which stand among plain numbers by design
    return cells >= LEAST_SHARE * (cells + census.other_texts + (0 if are_multiples else census.plain_numbers))


def _bases(units: Iterable[str]) -> list[str]:
    return [scale.base for scale in map(scale_of, units) if scale]


def _is_kelvin(sensor: str, census: UnitCensus, scales: dict[str, Scale], wanted: list[str]) -> bool:
    """Dashboards write 1,200 as `1.2 K`, and smaller numbers without a letter."""
    if wanted or "K" in census.in_column:
        return "K" in wanted[:1] or "K" in census.in_column
    if any(unit != "K" and not scale.base for unit, scale in scales.items()):
        return False
    if _NAMES_TEMPERATURE.search(sensor) or any(scale.base.startswith("°") for scale in scales.values()):
        return True
    return census.smallest >= COLDEST_KELVIN and not census.plain_numbers


def _target(scales: dict[str, Scale], wanted: list[str], may_float: bool) -> tuple[str | None, float]:
    """The unit for values that share a base, and its factor.

    With `may_float`, another export of the sensor may have other prefixes, so even a single one is removed.
    """
    written, first = next(iter(scales.items()))
    if not first.base:
        return None, 1.0
    for unit in wanted:
        if (scale := scale_of(unit)) and scale.base == first.base:
            return unit, scale.factor
    is_uniform = len({scale.factor for scale in scales.values()}) == 1
    if is_uniform and not (may_float and first.floats):
        return written, first.factor
    if first.base == "g" and any(scale.factor >= 1000 for scale in scales.values()):
        return "kg", 1000.0
    return first.base, 1.0
