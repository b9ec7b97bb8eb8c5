"""Writes the TOML file with which `stream-ad inspect` ends. What only an engineer can know is a comment in it."""

import glob
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from stream_ad.recordings.advice.assets import AssetAdvice
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.survey import ABSURD
from stream_ad.settings.monitor import FEWEST_WARMUP_ROWS
from stream_ad.wording import listed, parse_duration

SHOWN_EVIDENCE = 12  # lines for one key
WAVEFORM_WARMUP_ROWS = 64  # after fewer, a bearing's alarm comes later and often names a harmonic


class _WarmupChoice(NamedTuple):
    warmup: int | str
    reason: str


def starting_settings(recordings: Recordings, advice: Sequence[AssetAdvice]) -> Iterator[str]:
    """The file's lines."""
    yield "# Settings to start from: save them in a file, and pass it with --config."
    yield from _recording_table(recordings, advice)

    common, own_warmups = _common_and_own_warmups(advice)
    yield from ("", "[monitor]")
    if common:
        yield _line("warmup", *common)
    yield from _angles(advice)
    yield from _inputs(advice)
    yield from _states(recordings)
    conditions = _merged(own.off_when for own in advice)
    has_one_condition = len(conditions) == 1 and all(own.off_when for own in advice if own.is_studied)
    if has_one_condition:
        yield from _off_when(conditions)
    yield from _valid_ranges(advice)

    for own in advice:
        lines = [] if has_one_condition else list(_off_when(own.off_when))
        if choice := own_warmups.get(own.track.asset):
            lines.insert(0, _line("warmup", *choice))
        if lines:
            yield from ("", f"[assets.{_toml(glob.escape(own.track.asset))}]", *lines)


def _recording_table(recordings: Recordings, advice: Sequence[AssetAdvice]) -> Iterator[str]:
    """The table `[recording]`, with what was given, what was guessed, and the remedies for the warnings."""
    given = recordings.settings.recording
    surveys = [track.survey for track in recordings.assets.values()]
    values: dict[str, object] = {}
    comments = {}
    if recordings.assumed_zone:
        values["timezone"] = given.timezone
        comments["timezone"] = 'the times name no zone; if they are local, write one such as "Europe/Berlin"'
    elif recordings.local_zone:
        comments["timezone"] = "as the files state; labels, logs and the calendar then follow their clock"
    date_orders = {source.date_order for source in recordings.sources} - {None}
    if len(date_orders) == 1:
        values["date_order"] = date_orders.pop()
    values |= given.model_dump(mode="json", exclude_defaults=True)
    if labels := [name for survey in surveys for name in survey.label_like]:
        values["ignore"] = list(dict.fromkeys([*given.ignore, *labels]))
        comments["ignore"] = "--labels can still name one of them"
    codes = {code for own in advice for code in (*own.codes, *recordings.missing_value_codes(own.track.asset))}
    if codes:
        values["missing_values"] = list(map(_plain, sorted({*given.missing_values, *codes})))
    if any(survey.absurd.any() for survey in surveys):
        values["largest_value"] = ABSURD
        comments["largest_value"] = "better: the most that a sensor can truly read"
    if any(survey.repeated > survey.rows / 3 for survey in surveys):
        values["spread_repeated_times"] = True
    yield "[recording]"
    for key, value in values.items():
        yield _line(key, value, comments.get(key))


def _warmups(advice: Sequence[AssetAdvice]) -> dict[str, _WarmupChoice]:
    """By asset that needs another warm-up: one that covers its rhythms, or else a shorter one if its rows are few."""
    choices = {}
    short = []
    for own in advice:
        rows = own.monitor.warmup_rows(own.track.survey.period_ms or 1)
        if own.warmup and own.warmup.warmup:
            choices[own.track.asset] = _WarmupChoice(own.warmup.warmup, own.warmup.reason)
        elif own.track.spool.rows < (1.25 if own.rhythms else 2) * rows:
            short.append(own)
    if short:
        shortest = min(short, key=lambda own: own.track.spool.rows)
        rows = shortest.track.spool.rows
        reason = f"{shortest.monitor.warmup_in_words} would leave little of {rows:,} rows to watch"
        for own in short:
            has_waveform = any(sensor.endswith(".crest_factor") for sensor in own.track.sensors)
            wanted = min(WAVEFORM_WARMUP_ROWS, rows // 2) if has_waveform else 0
            choices[own.track.asset] = _WarmupChoice(max(FEWEST_WARMUP_ROWS, rows // 3, wanted), reason)
    return choices


def _common_and_own_warmups(advice: Sequence[AssetAdvice]) -> tuple[_WarmupChoice | None, dict[str, _WarmupChoice]]:
    """A warm-up for `[monitor]`, if one saves tables, and by asset the warm-ups that must differ from it."""
    needed = _warmups(advice)
    if not needed:
        return None, {}
    [(common, _)] = Counter(needed.values()).most_common(1)
    kept = {
        own.track.asset: _WarmupChoice(own.monitor.warmup, "as it is now")
        for own in advice
        if not _suits(common.warmup, own)
    }
    others = {asset: choice for asset, choice in (kept | needed).items() if choice.warmup != common.warmup}
    return (common, others) if len(others) < len(needed) else (None, needed)


def _suits(warmup: int | str, own: AssetAdvice) -> bool:
    """Whether another asset's warm-up leaves rows of this one to watch, and is no worse for its rhythms."""
    period_ms = own.track.survey.period_ms or 1
    rows = parse_duration(warmup) / period_ms if isinstance(warmup, str) else warmup
    is_worse = bool(own.rhythms) and rows < own.monitor.warmup_rows(period_ms)
    return rows <= 0.7 * own.track.spool.rows and not is_worse


def _angles(advice: Sequence[AssetAdvice]) -> Iterator[str]:
    # A load that switches between 0 and 350 leaps just as an angle does, so this is never more than a suggestion.
    if angles := _merged(own.angles for own in advice):
        yield "# If these are directions in degrees, remove the # before angles."
        yield from _evidence(angles)
        configured = [name for own in advice for name in own.monitor.angles]
        yield f"# {_line('angles', list(dict.fromkeys([*configured, *angles])))}"


def _inputs(advice: Sequence[AssetAdvice]) -> Iterator[str]:
    inputs = _merged(own.inputs for own in advice)
    configured = [name for own in advice for name in own.monitor.inputs]
    if inputs or not configured:
        yield "# Name the sensors that explain the others and are never at fault, such as the weather or a set point."
        yield from _evidence(inputs)
        yield f"# {_line('inputs', list(dict.fromkeys([*configured, *inputs])))}"


def _states(recordings: Recordings) -> Iterator[str]:
    if states := recordings.texts.likely_states(recordings.assets.values()):
        yield "# If these tell the operating state, remove the # before states. Each state then has its own normal."
        yield from _evidence({sensor: listed(texts, 12) for sensor, texts in states.items()})
        yield f"# {_line('states', [*recordings.settings.monitor.states, *map(glob.escape, states)])}"


def _off_when(conditions: dict[str, str]) -> Iterator[str]:
    for condition, evidence in conditions.items():
        yield "# If these stops are ordinary, remove the # before off_when. A trip then goes unnoticed too."
        yield _comment(f"  {evidence}")
        yield f"# {_line('off_when', condition)}"


def _valid_ranges(advice: Sequence[AssetAdvice]) -> Iterator[str]:
    """A table for each sensor that has read something impossible, with a range that suits all its assets."""
    impossible = [found for own in advice for found in own.impossible]
    for sensor, example in {found.sensor: found.example for found in impossible}.items():
        ends = [end for found in impossible if found.sensor == sensor for end in found.valid]
        reason = f"it has read {example:g}; better: the range that the instrument can read"
        valid = [_plain(min(ends)), _plain(max(ends))]
        yield from ("", f"[monitor.sensors.{_toml(sensor)}]", _line("valid", valid, reason))


def _merged(evidence: Iterable[dict[str, str]]) -> dict[str, str]:
    """Each suggestion of any asset, with the evidence of the first that makes it."""
    merged: dict[str, str] = {}
    for of_asset in evidence:
        for name, why in of_asset.items():
            merged.setdefault(name, why)
    return merged


def _evidence(by_sensor: dict[str, str]) -> Iterator[str]:
    for sensor, why in list(by_sensor.items())[:SHOWN_EVIDENCE]:
        yield _comment(f"  {sensor}: {why}")
    if len(by_sensor) > SHOWN_EVIDENCE:
        yield _comment(f"  and {len(by_sensor) - SHOWN_EVIDENCE:,} more")


def _line(key: str, value: object, comment: str | None = None) -> str:
    return f"{key} = {_toml(value)}  {_comment(comment)}" if comment else f"{key} = {_toml(value)}"


def _toml(value: object) -> str:
    """A text, number or list. TOML spells them as JSON does, but allows no bare DEL."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _comment(text: str) -> str:
    """A comment, out of which a line break in a sensor's name cannot lead."""
    return "# " + re.sub(r"[\x00-\x1f\x7f]", " ", text)


def _plain(number: float) -> float | int:
    return int(number) if float(number).is_integer() and abs(number) < 2**53 else number
