"""Reads files of samples into `Recordings`: asset by asset, and each asset's files in time order."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.opening import errors_naming
from stream_ad.recordings.formats.suffixes import without_compression
from stream_ad.recordings.recordings import Recordings, SourceNotes
from stream_ad.recordings.waveforms.asset_samples import AssetSamples
from stream_ad.recordings.waveforms.describing import describe_samples
from stream_ad.recordings.waveforms.file_names import burst_assets, natural_order, part_path
from stream_ad.recordings.waveforms.joining import add_rows
from stream_ad.recordings.waveforms.opening import open_samples
from stream_ad.recordings.waveforms.samples import MILLISECOND_NS, SECOND_NS, SampleFacts
from stream_ad.recordings.waveforms.starts import instant_ns
from stream_ad.vibration.blocks import JITTER_MS, LONGEST_BURST_S
from stream_ad.wording import counted, instant


@dataclass
class SampleFile:
    """A file that is known to hold samples."""

    path: Path
    notes: SourceNotes
    folder: Path | None = None  # that it was found in, whose other files are read even if this one cannot be
    asset: str = ""
    start_ns: int = 0  # of its first sample, by the file itself or else by its name or the settings
    first_ns: int = 0  # the same, as its reader gives it
    is_dated: bool = True  # by the file itself
    has_start: bool = True  # by the file, by its name, or by the settings
    start_facts: dict[str, str] = field(default_factory=dict)


def read_sample_files(files: Sequence[SampleFile], recordings: Recordings, tables: Sequence[Path]) -> None:
    """Call this once the other files, `tables`, are read. A folder's sound files do not disturb their assets."""
    table_stems = {without_compression(path).with_suffix("") for path in tables}
    folders_with_tables = {folder for path in tables for folder in path.parents} if files else set()
    by_asset: dict[str, list[SampleFile]] = defaultdict(list)
    for file, asset in zip(files, burst_assets([file.path for file in files]), strict=True):
        file.asset = recordings.settings.recording.asset or asset
        with _skipped_in_a_folder(file):
            _find_start(file, recordings)
            if file.folder in folders_with_tables:
                _require_place_beside_tables(file, recordings, table_stems)
            by_asset[file.asset].append(file)
    for own_files in by_asset.values():
        own_files.sort(key=lambda file: (file.start_ns, natural_order(file.path)))
        _read_asset(own_files, recordings)
        _fold_notes(own_files, recordings)


@contextmanager
def _skipped_in_a_folder(file: SampleFile, what: str = "left out") -> Iterator[None]:
    try:
        with errors_naming(file.path):
            yield
    except StreamAdError as error:
        if file.folder is None:
            raise
        file.notes.warnings.append(f"{what}: {str(error).removeprefix(f'{file.path}: ')}")


def _find_start(file: SampleFile, recordings: Recordings) -> None:
    """Read the file's first samples, for their time. Its modification time is never used, since a copy changes it."""
    settings = recordings.settings.recording
    facts = SampleFacts(SourceNotes(file.notes.name), file.asset)
    first = next(open_samples(file.path, recordings, facts), None)
    if first is None:
        raise StreamAdError(". ".join(["it has no samples", *facts.notes.warnings[:3]]))
    file.start_ns = file.first_ns = int(first.times_ns[0])
    file.is_dated = facts.is_dated
    if file.is_dated:
        return
    own = SourceNotes(file.notes.name)
    if written := facts.stated_start or part_path(file.path).time:
        file.start_ns += instant_ns(written.moment(settings.date_order), settings.timezone, own)
        origin = f"{written.text!r} in its {'header' if facts.stated_start else 'path'}"
    elif settings.start:
        file.start_ns += instant_ns(settings.start, settings.timezone, own)
        origin = "recording.start"
    else:
        file.has_start = False
        file.start_ns = max(0, file.start_ns)
        origin = "1970, since neither it nor its name has a date; recording.start sets another"
    file.notes.assumed_zone = own.assumed_zone
    file.start_facts = {"start": origin, **own.facts}


def _require_place_beside_tables(file: SampleFile, recordings: Recordings, table_stems: set[Path]) -> None:
    if file.asset in recordings.assets or file.path.with_suffix("") in table_stems:
        raise StreamAdError(
            "a table in the folder is of the same asset; to read this file too, name it beside the folder"
        )
    if not file.has_start:
        raise StreamAdError("it has no date, as the folder's tables have; to read it too, name it beside the folder")


def _read_asset(files: list[SampleFile], recordings: Recordings) -> None:
    """One asset's files, in time order. A table may name other assets for its rows."""
    assets: dict[str, AssetSamples] = {}
    ends_ns: dict[tuple[str | None, tuple[str, ...]], int] = {}  # by asset and channels, of the earlier files
    placing = _Placing(recordings.settings.recording.period_s)
    for file in files:
        shift_ns = placing.start_ns(file) - file.first_ns
        facts = SampleFacts(file.notes, file.asset)
        own_ends_ns = {}
        with _skipped_in_a_folder(file, "left out the rest"):
            for samples in open_samples(file.path, recordings, facts):
                if shift_ns:
                    samples = samples._replace(times_ns=samples.times_ns + shift_ns)
                key = samples.asset, samples.channels
                if key not in own_ends_ns and samples.times_ns[0] < ends_ns.get(key, -math.inf) - JITTER_MS * 1e6:
                    begins = instant(samples.times_ns[0] // MILLISECOND_NS)
                    file.notes.warnings.append(f"it begins at {begins}, before an earlier file of {file.asset} ends")
                own_ends_ns[key] = int(samples.times_ns[-1])
                placing.note_end(own_ends_ns[key] + round(SECOND_NS / (samples.rate_hz or 1)))
                asset = samples.asset or file.asset
                if asset not in assets:
                    if len(assets) >= recordings.settings.limits.assets:
                        raise StreamAdError(f"there are more assets than limits.assets, {len(assets):,}")
                    assets[asset] = AssetSamples(asset, recordings)
                assets[asset].add(samples, facts)
        facts_found = file.notes.facts | file.start_facts
        file.notes.facts = dict(sorted(facts_found.items(), key=lambda fact: fact[0] != "format"))
        ends_ns |= own_ends_ns

    first = files[0]
    if placing.moved:
        first.notes.warnings.append(
            f"{counted(placing.moved, 'more file')} of {first.asset} have no time of their own, so they were put after "
            "it in the order of their names; recording.period_s sets the time from one's start to the next's"
        )
    for asset_samples in assets.values():
        with _skipped_in_a_folder(first):
            first.notes.warnings += asset_samples.finish()
            describe_samples(asset_samples, first.notes)
            add_rows(asset_samples, recordings, first.notes.within)


class _Placing:
    """Gives the files of one asset their starts. Those that would share a start, for want of one, follow each other."""

    def __init__(self, period_s: float | None) -> None:
        self.moved = 0  # files, by a guess
        self._period_s = period_s
        self._previous: SampleFile | None = None
        self._start_ns = self._end_ns = 0  # of that file

    def start_ns(self, file: SampleFile) -> int:
        previous, self._previous = self._previous, file
        shares_start = previous and previous.start_ns - previous.first_ns == file.start_ns - file.first_ns
        if file.is_dated or not previous or (file.has_start and not shares_start):
            self._start_ns = file.start_ns
        elif self._period_s:
            self._start_ns += round(self._period_s * SECOND_NS)
        else:
            # A burst is followed by a pause as long, so that no block is made of two.
            length_s = (self._end_ns - self._start_ns) / SECOND_NS
            step_s = max(1, math.ceil(2 * length_s + 0.5)) if length_s <= LONGEST_BURST_S else length_s
            self._start_ns += round(step_s * SECOND_NS)
            self.moved += 1
        self._end_ns = self._start_ns
        return self._start_ns

    def note_end(self, end_ns: int) -> None:
        self._end_ns = max(self._end_ns, end_ns)


def _fold_notes(files: list[SampleFile], recordings: Recordings) -> None:
    """An asset's first file speaks for the others, which may be thousands, unless they have warnings."""
    first, *others = files
    if others:
        first.notes.facts["files"] = f"this and {len(others):,} more of {first.asset}, up to {others[-1].path.name}"
        first.notes.assumed_zone |= any(file.notes.assumed_zone for file in others)
        quiet = {id(file.notes) for file in others if not file.notes.warnings}
        recordings.sources[:] = [notes for notes in recordings.sources if id(notes) not in quiet]
