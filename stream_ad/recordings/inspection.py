"""Says how recordings were understood, what is wrong with them, and which settings to start from."""

import json
from collections.abc import Iterator
from textwrap import fill

from stream_ad.recordings.angle_finding import likely_angles
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.survey import ABSURD
from stream_ad.recordings.track import Track
from stream_ad.wording import counted, duration, instant

DETAILED_ASSETS = 5  # with more, sensors are not listed


def describe(recordings: Recordings, width: int = 100) -> Iterator[str]:
    """The lines that `stream-ad inspect` prints: the sources, the assets, the findings, and then a TOML file."""
    for source in recordings.sources:
        yield source.name
        yield from (f"  {topic:<8}{fact}" for topic, fact in source.facts.items())
        yield ""
    for track in recordings.assets.values():
        yield from _describe_asset(track, detailed=len(recordings.assets) <= DETAILED_ASSETS)
        yield ""
    yield from _describe_findings(recordings, width)
    yield ""
    yield "# Settings to start from: save them in a file, and pass it with --config."
    yield from _recording_settings(recordings)
    yield from _monitor_settings(recordings)


def _describe_findings(recordings: Recordings, width: int) -> Iterator[str]:
    remarks = [f"{asset}: {text}" for asset, track in recordings.assets.items() for text in track.survey.remarks()]
    findings = recordings.warnings + remarks
    yield "Findings" if findings else "Nothing is wrong."
    for finding in findings:
        yield fill(
            finding,
            width,
            initial_indent="  - ",
            subsequent_indent="    ",
            break_on_hyphens=False,
            break_long_words=False,
        )


def _describe_asset(track: Track, detailed: bool) -> Iterator[str]:
    survey = track.survey
    spool = track.spool
    period = f"every {duration(survey.period_ms)}" if survey.period_ms else "at one time"
    yield f"Asset {track.asset}: {counted(spool.rows, 'row')} of {counted(len(track.sensors), 'sensor')}"
    yield f"  from {instant(spool.start_ms)} to {instant(spool.end_ms)}, {period}"
    if detailed:
        units = track.units
        width = max(len("sensor"), *map(len, track.sensors))
        yield f"  {'sensor':<{width}} {'lowest':>12} {'highest':>12} {'missing':>10}{'  unit' if units else ''}"
        columns = zip(track.sensors, survey.ranges, survey.present, survey.absurd, strict=True)
        for name, (low, high), present, absurd in columns:
            besides = f"  and {absurd:,} beyond {ABSURD:g}" if absurd else ""
            unit = f"  {units[name]}" if name in units else ""
            yield f"  {name:<{width}} {low:>12.6g} {high:>12.6g} {spool.rows - present:>10,}{unit}{besides}"


def _recording_settings(recordings: Recordings) -> Iterator[str]:
    """The table `[recording]`, with what was given, what was guessed, and the remedies for the warnings."""
    given = recordings.settings.recording
    surveys = [track.survey for track in recordings.assets.values()]
    values: dict[str, object] = {}
    comments = {}
    if recordings.assumed_zone:
        values["timezone"] = given.timezone
        comments["timezone"] = 'the times name no zone; if they are local, write one such as "Europe/Berlin"'
    date_orders = {source.date_order for source in recordings.sources} - {None}
    if len(date_orders) == 1:
        values["date_order"] = date_orders.pop()
    values |= given.model_dump(exclude_defaults=True)
    if labels := [name for survey in surveys for name in survey.label_like]:
        values["ignore"] = list(dict.fromkeys([*given.ignore, *labels]))
        comments["ignore"] = "--labels can still name one of them"
    if codes := {int(code) for survey in surveys for code in survey.missing_value_codes}:
        values["missing_values"] = sorted({*given.missing_values, *codes})
    if any(survey.absurd.any() for survey in surveys):
        values["largest_value"] = ABSURD
        comments["largest_value"] = "better: the most that a sensor can truly read"
    if any(survey.repeated > survey.rows / 3 for survey in surveys):
        values["spread_repeated_times"] = True
    yield "[recording]"
    for key, value in values.items():
        comment = f"  # {comments[key]}" if key in comments else ""
        yield f"{key} = {json.dumps(value, ensure_ascii=False)}{comment}"


def _monitor_settings(recordings: Recordings) -> Iterator[str]:
    """The table `[monitor]`: a shorter warm-up if the rows are few, and in comments what only an engineer knows."""
    yield from ("", "[monitor]")
    warmup = recordings.settings.monitor.warmup
    shortest = min(track.survey.rows for track in recordings.assets.values())
    if isinstance(warmup, int) and shortest < 2 * warmup:
        yield f"warmup = {max(30, shortest // 3)}  # {warmup:,} would leave little of {shortest:,} rows to watch"
    # A load that switches between 0 and 350 leaps just as an angle does, so this is never more than a suggestion.
    if angles := list(dict.fromkeys(name for track in recordings.assets.values() for name in likely_angles(track))):
        yield "# These span 360 and leap between its ends. If they are directions in degrees, remove the next #."
        yield f"# angles = {json.dumps(angles, ensure_ascii=False)}"
    yield "# Name the sensors that explain the others and are never at fault, such as the weather or a set point."
    yield "# inputs = []"
