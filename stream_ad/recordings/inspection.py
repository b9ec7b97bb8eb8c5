"""Says how recordings were understood, what is wrong with them, and which settings to start from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from textwrap import fill

from stream_ad.recordings.advice.assets import AssetAdvice, advise
from stream_ad.recordings.advice.warmup import rhythm_in_words
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.starting_settings import starting_settings
from stream_ad.recordings.survey import ABSURD
from stream_ad.recordings.tag_list.merging import named_tag_list
from stream_ad.recordings.tag_list.reading import TagList
from stream_ad.wording import counted, duration, instant, listed

DETAILED_ASSETS = 5  # with more, sensors are not listed


def describe(recordings: Recordings, width: int = 100) -> Iterator[str]:
    """The lines that `stream-ad inspect` prints: the sources, the assets, the findings, and then a TOML file."""
    for source in (source for source in recordings.sources if source.facts):
        yield source.name
        yield from (f"  {topic:<8}{fact}" for topic, fact in source.facts.items())
        yield ""
    findings = recordings.warnings
    if recordings.settings.recording.tag_list:
        tag_list = named_tag_list(recordings.settings)
        findings += _unmatched_tags(tag_list, recordings)
        yield from _describe_tag_list(tag_list)
        yield ""

    advice = advise(recordings)
    for own in advice:
        yield from _describe_asset(own, detailed=len(advice) <= DETAILED_ASSETS)
        yield ""
    if (studied := sum(own.is_studied for own in advice)) < len(advice):
        yield f"Rhythms and the sensors' roles were sought in {studied} of the {len(advice):,} assets."
        yield ""

    findings += [f"{own.track.asset}: {text}" for own in advice for text in own.findings()]
    findings += [f"{own.track.asset}: {text}" for own in advice for text in own.track.survey.remarks()]
    yield from _describe_findings(findings, width)
    yield ""
    yield from starting_settings(recordings, advice)


def _describe_findings(findings: Sequence[str], width: int) -> Iterator[str]:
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


def _describe_asset(advice: AssetAdvice, detailed: bool) -> Iterator[str]:
    track = advice.track
    survey = track.survey
    spool = track.spool
    period = f"every {duration(survey.period_ms)}" if survey.period_ms else "at one time"
    yield f"Asset {track.asset}: {counted(spool.rows, 'row')} of {counted(len(track.sensors), 'sensor')}"
    yield f"  from {instant(spool.start_ms)} to {instant(spool.end_ms)}, {period}"
    for rhythm in advice.rhythms:
        yield f"  {rhythm_in_words(rhythm)} in {listed(track.sensors[column] for column in rhythm.columns)}"
    if advice.counters:
        yield f"  counters, which are watched by their increments: {listed(advice.counters, 20)}"
    if detailed:
        units = track.units | {name: unit for name in track.sensors if (unit := advice.monitor.sensor(name).unit)}
        width = max(len("sensor"), *map(len, track.sensors))
        yield f"  {'sensor':<{width}} {'lowest':>12} {'highest':>12} {'missing':>10}{'  unit' if units else ''}"
        columns = zip(track.sensors, survey.ranges, survey.present, survey.absurd, strict=True)
        for name, (low, high), present, absurd in columns:
            if name in track.states:
                yield f"  {name:<{width}} a state: {listed(track.states[name].values(), 12)}"
                continue
            besides = f"  and {absurd:,} beyond {ABSURD:g}" if absurd else ""
            unit = f"  {units[name]}" if name in units else ""
            yield f"  {name:<{width}} {low:>12.6g} {high:>12.6g} {spool.rows - present:>10,}{unit}{besides}"


def _describe_tag_list(tag_list: TagList) -> Iterator[str]:
    columns = tag_list.columns
    assets = {tag.asset for tag in tag_list.tags} - {None}
    whose = f"of {counted(len(assets), 'asset')}" if assets else "for every asset"
    yield f"Tag list {tag_list.path}"
    yield f"  format  {tag_list.description}"
    yield f"  tags    {len(tag_list.tags):,} {whose}, with {listed(list(columns.by_field)[1:], 20)}"
    if columns.unused:
        yield f"  unused  {listed(columns.unused, 20)}"


def _unmatched_tags(tag_list: TagList, recordings: Recordings) -> Iterator[str]:
    """Findings on the assets and tags of the list that the recordings lack, which may be spelt otherwise there."""
    sensors = {asset: set(track.sensors) for asset, track in recordings.assets.items()}
    anywhere = set().union(*sensors.values())
    unknown_assets = [tag.asset for tag in tag_list.tags if tag.asset is not None and tag.asset not in sensors]
    if unknown_assets:
        hint = _other_spelling(unknown_assets, sensors)
        yield f"{tag_list.path}: no recording is of {listed(dict.fromkeys(unknown_assets))}{hint}"
    recorded = [tag for tag in tag_list.tags if tag.asset is None or tag.asset in sensors]
    unknown_tags = [tag.tag for tag in recorded if tag.tag not in sensors.get(tag.asset or "", anywhere)]
    if unknown_tags:
        hint = _other_spelling(unknown_tags, sorted(anywhere))
        yield f"{tag_list.path}: no sensor is called {listed(map(repr, dict.fromkeys(unknown_tags)))}{hint}"


def _other_spelling(unknown: Iterable[str], recorded: Iterable[str]) -> str:
    """A hint, if some name is recorded in another case or spacing, or with a unit after it.

    A list often has more than was recorded, and `TI101` is then no slip for `TI102`.
    """
    by_folded_name = {fold_name(re.split(r" [\[(]", name)[0]): name for name in recorded}
    meant = next(filter(None, (by_folded_name.get(fold_name(name)) for name in unknown)), None)
    return f"; did you mean {meant!r}?" if meant else ""
