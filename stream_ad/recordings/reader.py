"""Reads files, folders and other sources of readings into `Recordings`."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from stream_ad.errors import StreamAdError
from stream_ad.readings import Readings
from stream_ad.recordings.formats.opening import errors_naming, open_table
from stream_ad.recordings.formats.suffixes import SAMPLE_SUFFIXES, format_suffix
from stream_ad.recordings.layouts.long import read_long
from stream_ad.recordings.layouts.unread import unread_cells
from stream_ad.recordings.layouts.wide import read_wide
from stream_ad.recordings.local_zone import adopt_local_zone
from stream_ad.recordings.messages import holds_messages, read_messages
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.paths import asset_names, find_files
from stream_ad.recordings.quantities.ledger import UnitLedger
from stream_ad.recordings.recordings import Recordings, SourceNotes
from stream_ad.recordings.series.separating import separate_series
from stream_ad.recordings.spans import FileSpan, SpanFilter
from stream_ad.recordings.table import Table
from stream_ad.recordings.units import with_row_of_units
from stream_ad.recordings.waveforms.files import SampleFile, read_sample_files
from stream_ad.recordings.waveforms.labview_segments import is_labview_text
from stream_ad.recordings.waveforms.opening import holds_bare_samples, holds_samples
from stream_ad.settings import Settings
from stream_ad.wording import counted, did_you_mean, listed


class _FoundFile(NamedTuple):
    path: Path
    wanted: FileSpan | None  # if only a span of it is
    folder: Path | None  # in which it was found, unless it was named itself


def read_recordings(
    sources: Sequence[Path | str | FileSpan | Iterable[Readings]],
    settings: Settings,
    labels: str | None = None,
    skip: Collection[Path] = (),
) -> Recordings:
    """Read all of every source, so that a fault in the last is found before the first is used.

    `labels` names a column to keep apart from the sensors. `skip` lists files that are left out of a folder. Use the
    result in a `with` block, which removes its temporary file.
    """
    if settings.recording.tag_list:
        skip = [*skip, Path(settings.recording.tag_list)]
    files = _found_files([source for source in sources if isinstance(source, Path | str | FileSpan)], skip)
    streams = [source for source in sources if not isinstance(source, Path | str | FileSpan)]
    with ExitStack() as close_on_failure:
        recordings = close_on_failure.enter_context(Recordings(settings, labels))
        units = UnitLedger()
        filters = _read_files(files, recordings, units)
        if units.choose_scales(recordings):
            close_on_failure.close()
            recordings = close_on_failure.enter_context(Recordings(settings, labels))
            filters = _read_files(files, recordings, units)
        adopt_local_zone(recordings)  # while `recordings.sources` are only the files
        units.state_units(recordings)
        for stream in streams:
            recordings.has_live_source = True
            recordings.add_readings(stream)
        _report_assets_outside(filters, recordings)
        _require_named_columns(recordings)
        _drop_assets_without_values(recordings)
        for track in recordings.assets.values():
            track.follow_clock()
        close_on_failure.pop_all()
    return recordings


def _found_files(sources: list[Path | str | FileSpan], skip: Collection[Path]) -> list[_FoundFile]:
    """Each file that the sources stand for, once and in their order."""
    found: dict[Path, _FoundFile] = {}  # by resolved path
    for source in sources:
        path, wanted = (source.path, source) if isinstance(source, FileSpan) else (Path(source), None)
        for file in find_files([path], skip):
            is_named_itself = file == path or (file.resolve() in found and found[file.resolve()].folder is None)
            found[file.resolve()] = _FoundFile(file, wanted, None if is_named_itself else path)
    # A pattern such as `rig/*` takes in the index that LabVIEW keeps beside each TDMS file.
    return [
        file for path, file in found.items() if path.suffix != ".tdms_index" or path.with_suffix(".tdms") not in found
    ]


def _read_files(files: list[_FoundFile], recordings: Recordings, units: UnitLedger) -> Iterable[SpanFilter]:
    """Read the files, and return the filters of their spans, which know what they dropped.

    Files of samples come last, since an asset's bursts are read together, in time order.
    """
    filters = {file.wanted.span: SpanFilter(file.wanted.span, file.wanted.typed) for file in files if file.wanted}
    may_be_tables = [file.path for file in files if format_suffix(file.path) not in SAMPLE_SUFFIXES]
    assets = dict(zip(may_be_tables, asset_names(may_be_tables), strict=True))
    tables: list[Path] = []
    sample_files: list[SampleFile] = []
    for path, wanted, folder in files:
        notes = SourceNotes(str(path), filters[wanted.span] if wanted else None)
        recordings.sources.append(notes)
        if path not in assets:
            sample_files.append(SampleFile(path, notes, folder))
        elif _read_rows(path, recordings.settings.recording.asset or assets[path], recordings, notes, units):
            tables.append(path)
        else:
            sample_files.append(SampleFile(path, notes))
        if notes.within:
            notes.within.use_zone(None)
    read_sample_files(sample_files, recordings, tables)
    return filters.values()


def _read_rows(path: Path, default_asset: str, recordings: Recordings, notes: SourceNotes, units: UnitLedger) -> bool:
    """Read a file, unless it holds samples, and say whether it was read.

    `default_asset` owns the file's rows, unless the file itself names their assets.
    """
    with errors_naming(path):
        if is_labview_text(path):
            return False
        if holds_messages(path, recordings.settings):
            read_messages(path, recordings, notes)
            return True
        if holds_bare_samples(path, recordings):
            return False
        table = with_row_of_units(open_table(path, recordings.settings.recording))
        if holds_samples(path, table, recordings):
            return False
        _read_table(table, default_asset, recordings, notes, units)
        return True


def _read_table(
    table: Table, default_asset: str, recordings: Recordings, notes: SourceNotes, units: UnitLedger
) -> None:
    settings = recordings.settings.recording
    table, roles, series_facts, series_warnings = separate_series(table, default_asset, recordings)
    if not roles.values:
        raise StreamAdError(f"it has no column for a sensor, only {listed(filter(None, table.names))}")
    recordings.names_seen.update(table.names)

    notes.facts = {
        "format": table.description,
        "layout": "wide: a column for each sensor",
        "time": roles.time.description if roles.time else f"none; rows are {settings.period_s:g} s apart from 1970",
    }
    notes.date_order = roles.time.order if roles.time else None
    if roles.asset is not None:
        notes.facts["assets"] = f"named by {table.title(roles.asset)!r}"
    notes.facts |= series_facts
    notes.warnings += series_warnings

    read_layout = read_wide if roles.tag is None else read_long
    number_reader = read_layout(table, roles, default_asset, recordings, notes, units)

    if number_reader.decimal_mark == ",":
        notes.facts["format"] += ", decimal commas"
    notes.warnings += sorted(table.warnings)
    notes.warnings += unread_cells(table, roles, number_reader)


def _report_assets_outside(filters: Iterable[SpanFilter], recordings: Recordings) -> None:
    """Warn of each asset that has no row within its span, or raise if none has."""
    for within in filters:
        if within.dropped_rows and not recordings.assets:
            raise StreamAdError(within.why_empty)
        for asset in sorted(within.cut_assets - recordings.assets.keys()):
            warning = f"left out: it has no reading {within.span.in_words}"
            recordings.sources.append(SourceNotes(asset, warnings=[warning]))


def _require_named_columns(recordings: Recordings) -> None:
    """Raise if no source has the labels' column, or a column to ignore, since its name is then likely mistyped."""
    known = {fold_name(name) for name in recordings.names_seen}
    ignored = () if recordings.has_live_source else recordings.settings.recording.ignore
    for name in filter(None, (recordings.labels, *ignored)):
        if fold_name(name) not in known:
            raise StreamAdError(f"no recording has a column {name!r}{did_you_mean(name, recordings.names_seen)}")


def _drop_assets_without_values(recordings: Recordings) -> None:
    for asset, track in list(recordings.assets.items()):
        if not track.sensors:
            del recordings.assets[asset]
            warning = f"left out its {counted(track.spool.rows, 'row')}: no sensor has a value"
            recordings.sources.append(SourceNotes(asset, warnings=[warning]))
    if not recordings.assets:
        raise StreamAdError(". ".join(["there are no readings", *recordings.warnings[:3]]))
