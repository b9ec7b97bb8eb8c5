"""A model's card in words and tables, as `model show` prints it and a backtest's report shows it."""

import json
from datetime import datetime, tzinfo
from typing import NamedTuple

from stream_ad.monitoring.models.cards import HistoryStretch, ModelCard, SensorCard, SmallestFault
from stream_ad.monitoring.models.model_file import AssetModel
from stream_ad.settings.changes import as_json
from stream_ad.settings.key_paths import flattened
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.wording import counted, duration, listed, two_digits
from stream_ad.zones.names import zone_named

EXPLAINED = 0.5  # the share of its variance, under which a sensor counts as unexplained
NAMED_EXPLAINERS = 3

STRETCH_COLUMNS = ("From", "To", "Rows", "Why")
SENSOR_COLUMNS = ("Sensor", "Smallest step", "Smallest drift", "Explained", "Spread", "Left", "By")

_ROLES = {
    "input": "an input",
    "constant": "constant",
    "sparse": "too few values",
    "state": "a state",
    "text": "free text",
}


class ReviewTable(NamedTuple):
    """A table of a review. Its cells are plain text."""

    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]


class ModelReview(NamedTuple):
    """All that an engineer should read before a model is deployed."""

    headline: str
    warnings: list[str]
    remarks: list[str]
    sensors: ReviewTable
    method: str  # of the smallest faults
    stretches: list[ReviewTable]


def review(model: AssetModel, timezone: str | None = None) -> ModelReview:
    """Times are given in this zone, or else in the model's own."""
    card = model.card
    zone = zone_named(timezone or card.settings.get("timezone", "UTC"))
    titled = {"Learnt": card.periods, "Left out": card.left_out, "Learnt, though it looks unhealthy": card.unhealthy}
    return ModelReview(
        headline=_headline(model, zone),
        warnings=card_warnings(card),
        remarks=[*card.notes, f"Settings: {_settings_in_words(card)}."],
        sensors=sensor_table(card),
        method=_method(card, zone),
        stretches=[_stretch_table(f"{title} ({zone})", each, zone) for title, each in titled.items() if each],
    )


def _headline(model: AssetModel, zone: tzinfo) -> str:
    card = model.card
    headline = f"{card.asset}: model {model.id} of {counted(len(card.watched), 'sensor')}"
    headline += f", with a row every {duration(card.period_ms)}"
    if card.origin == "exported":
        return f"{headline}, exported from a scorer"
    rows = counted(sum(period.rows for period in card.periods), "row")
    first, last = _day(card.periods[0].start_ms, zone), _day(card.periods[-1].end_ms, zone)
    return f"{headline}, trained on {rows} from {first} to {last}"


def sensor_table(card: ModelCard) -> ReviewTable:
    return ReviewTable("Sensors", SENSOR_COLUMNS, [_sensor_row(sensor) for sensor in card.sensors])


def card_warnings(card: ModelCard) -> list[str]:
    """What should give an engineer pause."""
    warnings = []
    if suspect := [
        each for each in (*card.left_out, *card.unhealthy) if "unhealthy" in each.why or each in card.unhealthy
    ]:
        stretches = "1 stretch looks" if len(suspect) == 1 else f"{len(suspect):,} stretches look"
        fate = "learnt all the same" if card.unhealthy else "left out"
        warnings.append(f"{stretches} unhealthy, with {counted(sum(each.rows for each in suspect), 'row')}: {fate}")
    judged = [sensor for sensor in card.sensors if sensor.role in ("watched", "counter")]
    unexplained = [each.name for each in judged if each.explained is not None and each.explained < EXPLAINED]
    if unexplained and len(card.watched) > 1:
        advice = "" if card.settings.get("inputs") else "; name a condition such as the weather under `inputs`"
        warnings.append(f"the others do not explain {listed(unexplained)}, so only a large change shows{advice}")
    if len(judged) > 1 and all(sensor.spread is None for sensor in judged):
        warnings.append("it does not know which sensors explain which: that needs `relations`, and 200 rows")
    if deaf := [sensor.name for sensor in card.sensors if sensor.step and sensor.step.size is None]:
        warnings.append(f"no step was called in {listed(deaf)}, however large")
    if sparse := [sensor.name for sensor in card.sensors if sensor.role == "sparse"]:
        warnings.append(f"too few values to be watched: {listed(sparse)}")
    return warnings


def _settings_in_words(card: ModelCard) -> str:
    """Those that are not the defaults. The sensors' tables are only counted."""
    defaults = flattened(as_json(MonitorSettings()))
    own = [(path, value) for path, value in flattened(card.settings).items() if path[0] != "sensors"]
    differing = [f"{'.'.join(path)} = {_as_toml(value)}" for path, value in own if defaults.get(path) != value]
    if tables := len(card.settings.get("sensors", ())):
        differing.append(f"{counted(tables, 'table')} of sensors")
    return "; ".join(differing) or "the defaults"


def _as_toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _sensor_row(sensor: SensorCard) -> tuple[str, ...]:
    name = f"{sensor.name} ({sensor.description})" if sensor.description else sensor.name
    if sensor.role in _ROLES:
        explained, by, left = _ROLES[sensor.role], "", ""
    else:
        explained = "" if sensor.explained is None else _percent(sensor.explained)
        by = listed(sensor.explained_by, NAMED_EXPLAINERS)
        left = _figure(sensor.unexplained, sensor)
    step, drift = _fault(sensor.step, sensor), _fault(sensor.drift, sensor)
    return name, step, drift, explained, _figure(sensor.spread, sensor), left, by


def _percent(share: float) -> str:
    return f"{min(share, 0.999):.1%}" if share >= 0.99 else f"{share:.0%}"


def _figure(size: float | None, sensor: SensorCard) -> str:
    if size is None:
        return ""
    per_row = " a row" if sensor.role == "counter" else ""
    return f"{two_digits(size)} {sensor.unit}".strip() + per_row


def _fault(fault: SmallestFault | None, sensor: SensorCard) -> str:
    if fault is None:
        return ""
    if fault.size is None:
        return f"none up to {_figure(fault.largest_tried, sensor)}"
    return f"{_figure(fault.size, sensor)} {f'after {duration(fault.delay_ms)}' if fault.delay_ms else 'at once'}"


def _method(card: ModelCard, zone: tzinfo) -> str:
    if not card.planting:
        return "The smallest faults are not known: only `stream-ad train` measures them, in a history."
    starts_ms, step, drift = card.planting.starts_ms, duration(card.planting.step_ms), duration(card.planting.drift_ms)
    places = listed(_moment(start_ms, zone) for start_ms in starts_ms)
    sentences = [
        f"Faults were planted at {places}.",
        f"A step had {step} to be called with its sensor first, and a drift {drift}.",
        "A drift's figure is how far it had come by then.",
    ]
    if len(starts_ms) > 1:
        sentences.append("A size counts if it was called at most of those places.")
    if card.planting.frozen and not card.settings.get("frozen"):
        sentences.append("The model was frozen for this; while it learns, a slow drift may have to come further.")
    return " ".join(sentences)


def _stretch_table(title: str, stretches: tuple[HistoryStretch, ...], zone: tzinfo) -> ReviewTable:
    columns = len(STRETCH_COLUMNS) - (not any(stretch.why for stretch in stretches))
    rows = [
        (_moment(each.start_ms, zone), _moment(each.end_ms, zone), f"{each.rows:,}", each.why) for each in stretches
    ]
    return ReviewTable(title, STRETCH_COLUMNS[:columns], [row[:columns] for row in rows])


def _day(time_ms: int, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(time_ms // 1000, zone):%Y-%m-%d}"


def _moment(time_ms: int, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(time_ms // 1000, zone):%Y-%m-%d %H:%M}"
