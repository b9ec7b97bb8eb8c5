"""How results are laid out in InfluxDB, as lines of its write protocol. A row always gives the same line.

Formatting each line by itself takes twice as long as this does: it builds one *text column* for each part of a line,
which holds that part for every point, and then joins the columns point by point.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_ad.alarms.records import Transition
from stream_ad.results import HealthReview, Scores
from stream_ad.storage.health import FIGURES, figures_of, furthest_distance
from stream_ad.storage.rows import STATUS_NAMES
from stream_ad.storage.store import AssetDescription

TextColumn = Iterable[str]  # [point]; endless if every point has the same text

NS_PER_MS = 1_000_000
_MS_TO_NS = "000000"  # appended to the digits of a time
_SCORE_DIGITS = 7
_EXPECTED_DIGITS = 9
_LARGEST_EXPONENT = 50
_POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(-_LARGEST_EXPONENT, _LARGEST_EXPONENT + 1)])

_EMPTY_NAME = "%FF"  # a tag cannot be empty
_UNSAFE = re.compile(r'[\x00-\x1f\x7f\\"]|%(?=[0-9A-F]{2})')
_ESCAPED = re.compile(r"%([0-7][0-9A-F])")
_SEPARATORS = str.maketrans({",": r"\,", "=": r"\=", " ": r"\ "})


def escape(name: str) -> str:
    """Percent-encode what InfluxDB would alter or misread. Other names, `load %` among them, stay as they are."""
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", name)


def unescape(stored: str) -> str:
    """The original of a name that `escape` or `tag_value` gave."""
    if stored == _EMPTY_NAME:
        return ""
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), stored)


def tag_value(name: str) -> str:
    """A name as queries see it in a tag."""
    return escape(name) or _EMPTY_NAME


def tag_is(tag: str, name: str) -> str:
    """The condition of a query that a tag holds a name."""
    # A stored name holds no backslash or line break, so only its quotes need escaping.
    literal = tag_value(name).replace("'", r"\'")
    return f"{tag} = '{literal}'"


def tags_are(**tags: str | None) -> list[str]:
    """A condition for each tag that is not `None`."""
    return [tag_is(tag, name) for tag, name in tags.items() if name is not None]


def string_field(json_text: str) -> str:
    """JSON as the value of a field."""
    return '"' + json_text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def score_lines(scores: Scores) -> list[str]:
    """One point of the measurement `score` for each row."""
    line_starts = np.array(list(map(_score_line_start, scores.assets)), object)  # [asset]
    columns: list[TextColumn] = [line_starts[scores.owner].tolist()]
    for learner, learner_scores in zip(scores.learner_names, scores.learners.T, strict=True):
        columns += _optional_field(f"{key(learner)}=", _rounded(learner_scores, _SCORE_DIGITS), ",")
    columns += _optional_field("score=", _rounded(scores.score, _SCORE_DIGITS), ",")
    columns.append(map(_state_fields, _packed_states(scores).tolist()))
    columns += _responsible_sensors(scores)
    return _joined(*columns, repeat('" '), _as_text(scores.times_ms), repeat(_MS_TO_NS))


def sensor_lines(scores: Scores, measurement: str = "sensor") -> list[str]:
    """One point of the measurement `sensor`, or `late`, for each value that is not missing.

    A sensor is a tag and not a field, since InfluxDB 3 allows a table 500 columns.
    """
    rows, columns = np.nonzero(np.isfinite(scores.actual))
    owners = scores.owner[rows]
    names, layout_of_asset = _sensor_layouts(scores)
    assets = map(scores.assets.__getitem__, owners.tolist())
    sensors = names[layout_of_asset[owners], columns].tolist()
    expected = _rounded(scores.expected[rows, columns], _EXPECTED_DIGITS)
    return _joined(
        repeat(f"{measurement},asset="),
        map(key, assets),
        repeat(",sensor="),
        map(key, sensors),
        repeat(" actual="),
        _as_text(scores.actual[rows, columns]),
        *_optional_field(",expected=", expected, ""),
        repeat(" "),
        _as_text(scores.times_ms[rows]),
        repeat(_MS_TO_NS),
    )


def description_lines(descriptions: Sequence[AssetDescription]) -> Iterator[str]:
    """One point of the measurement `description` for each described sensor.

    An asset that has none gets one point with no sensor, which ends what was said of it before.
    """
    for described in descriptions:
        line_start = f"description,asset={key(described.asset)}"
        time_ns = described.time_ms * NS_PER_MS
        if not described.sensors:
            yield f'{line_start} description="",unit="" {time_ns}'
        for name, sensor in described.sensors.items():
            fields = [f'description="{escape(sensor.description)}"', f'unit="{escape(sensor.unit)}"']
            limits = {"high": sensor.high, "low": sensor.low}
            fields += [f"{side}={limit}" for side, limit in limits.items() if limit is not None]
            yield f"{line_start},sensor={key(name)} {','.join(fields)} {time_ns}"


def transition_lines(transitions: Sequence[Transition]) -> Iterator[str]:
    """One point of the measurement `alarm` for each transition.

    The sequence number fills the nanoseconds below the millisecond, which keeps transitions of one instant apart.
    """
    for transition in transitions:
        alarm = transition.alarm
        record = string_field(transition.model_dump_json())
        time_ns = transition.time_ms * NS_PER_MS + transition.sequence % NS_PER_MS
        yield (
            f"alarm,asset={key(alarm.asset)},kind={alarm.kind} sequence={transition.sequence},"
            f'event="{transition.event}",announced={transition.announced:d},id="{escape(alarm.id)}",'
            f'state="{alarm.state}",active={alarm.active:d},priority="{alarm.priority}",'
            f'message="{escape(alarm.explanation.message)}",record={record} {time_ns}'
        )


def review_lines(reviews: Sequence[HealthReview]) -> Iterator[str]:
    """One point of the measurement `health` for each sensor of a review, and then one of `review`."""
    for review in reviews:
        asset = key(review.asset)
        time_ns = review.time_ms * NS_PER_MS
        for name, sensor in review.sensors.items():
            figures = zip(FIGURES, figures_of(review, sensor), strict=True)
            fields = ",".join(f"{figure}={value}" for figure, value in figures if value is not None)
            yield f"health,asset={asset},sensor={key(name)} {fields} {time_ns}"
        yield f"review,asset={asset} distance={furthest_distance(review)} {time_ns}"


@lru_cache(maxsize=1 << 18)
def key(name: str) -> str:
    """A name as a line spells it in a tag's value or a field's key."""
    return tag_value(name).translate(_SEPARATORS)


@lru_cache(maxsize=1 << 16)
def _score_line_start(asset: str) -> str:
    return f"score,asset={key(asset)} "


def _packed_states(scores: Scores) -> NDArray[np.int64]:
    """Each row's status, mode and flags in one integer. Few combinations occur, so their text can be cached."""
    status = scores.status.astype(np.int64)
    mode = scores.mode.astype(np.int64)
    return status << 16 | mode << 2 | scores.alarm << 1 | scores.change


@lru_cache(maxsize=1 << 12)
def _state_fields(packed: int) -> str:
    """The fields for one of `_packed_states`, followed by the opening of the field `sensors`."""
    status = STATUS_NAMES[packed >> 16]
    mode = packed >> 2 & 0xFF
    alarm = packed >> 1 & 1
    change = packed & 1
    return f'alarm={alarm},change={change},mode={mode},status="{status}",sensors="'


def _responsible_sensors(scores: Scores) -> Iterator[TextColumn]:
    """Text columns that together spell `Scores.responsible`: for each rank, a separator and a name."""
    names, layout_of_asset = _sensor_layouts(scores)
    if _UNSAFE.search("|".join(names.ravel().tolist())):
        names = np.vectorize(escape, otypes=[object])(names)
    is_named = names.astype(bool)
    layout_of_row = layout_of_asset[scores.owner]
    separators = np.array(["", "|"], object)
    has_earlier_name = np.zeros(len(scores.owner), bool)
    for columns in scores.ranking.T:
        has_name = is_named[layout_of_row, columns]
        if has_name.any():
            yield separators[(has_name & has_earlier_name).astype(np.intp)].tolist()
            yield names[layout_of_row, columns].tolist()
            has_earlier_name |= has_name


def _sensor_layouts(scores: Scores) -> tuple[NDArray[np.object_], NDArray[np.intp]]:
    """The distinct lists of sensor names as `[layout, sensor]`, and each asset's index into them.

    Each list ends with an empty name, which is what the -1 that pads a ranking picks.
    """
    layouts: dict[tuple[str, ...], int] = {}
    layout_of_asset = np.array([layouts.setdefault(sensors, len(layouts)) for sensors in scores.sensors])
    names = np.array([(*sensors, "") for sensors in layouts], object)
    return names, layout_of_asset


def _optional_field(before: str, values: NDArray[np.float64], after: str) -> list[TextColumn]:
    """Text columns with each value between two texts. A point whose value is missing gets none of the three."""
    present = np.isfinite(values)
    if present.all():
        return [repeat(before), _as_text(values), repeat(after)]
    texts = np.full(len(values), "", object)
    texts[present] = [before + value + after for value in _as_text(values[present])]
    return [texts.tolist()]


def _rounded(values: NDArray[Any], digits: int) -> NDArray[np.float64]:
    """Round to significant digits. A table is used and not a logarithm, so that every processor gives the same."""
    digits_before_point = np.searchsorted(_POWERS_OF_TEN, np.abs(values), side="right") - _LARGEST_EXPONENT
    decimals = np.clip(digits - digits_before_point, 0, _LARGEST_EXPONENT)
    scale = _POWERS_OF_TEN[decimals + _LARGEST_EXPONENT]
    return np.asarray(np.rint(values * scale) / scale)


def _as_text(values: NDArray[Any]) -> list[str]:
    """The text of each finite value. JSON spells numbers as the protocol does, and its encoder is fast."""
    if not len(values):
        return []
    json_list = msgspec.json.encode(values.tolist()).decode()
    return json_list[1:-1].split(",")


def _joined(*columns: TextColumn) -> list[str]:
    return list(map("".join, zip(*columns, strict=False)))
