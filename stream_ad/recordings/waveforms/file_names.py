"""Parts the path of a file of samples into its asset and its time, as in `pump-3_20260314_080000.wav`."""

import re
from pathlib import Path
from typing import NamedTuple

from stream_ad.recordings.formats.suffixes import without_compression
from stream_ad.recordings.paths import asset_names
from stream_ad.recordings.waveforms.starts import WrittenTime, find_time

_PADDING = " _-.@#"
_TIME_OF_DAY = re.compile(r"(?<!\d)\d\d[-_.]?\d\d[-_.]?\d\d$")


class PartedPath(NamedTuple):
    timeless: Path  # which is the same for all bursts of one asset
    time: WrittenTime | None


def part_path(path: Path) -> PartedPath:
    """The time is in the name, in the folder's name, or in both, as in `2026/03/14/pump_080000.wav`."""
    file = without_compression(path.absolute())
    folder, stem = file.parent, file.stem
    is_day_of_month = folder.name.isdigit() and len(folder.name) == 2
    dated_folders = "/".join(folder.parts[-3:]) if is_day_of_month else folder.name
    of_folder = find_time(dated_folders)
    if of_folder:
        folder = Path(str(folder).removesuffix(dated_folders), _without(of_folder.text, dated_folders).strip("/"))

    time = find_time(stem)
    if time:
        stem = _without(time.text, stem)
    elif of_folder:
        time = of_folder
        time_of_day = _TIME_OF_DAY.search(stem)
        both = time_of_day and not of_folder.has_time_of_day and find_time(f"{of_folder.text}_{time_of_day[0]}")
        if time_of_day and both and both.has_time_of_day:
            time, stem = both, _without(time_of_day[0], stem)
    if not stem:
        folder, stem = folder.parent, folder.name or "waveform"
    return PartedPath(folder / (stem + file.suffix.lower()), time)


def burst_assets(paths: list[Path]) -> list[str]:
    """Each file's asset. Files whose paths differ only in a time have the same."""
    timeless = [part_path(path).timeless for path in paths]
    distinct = list(dict.fromkeys(timeless))
    names = dict(zip(distinct, asset_names(distinct), strict=True))
    return [names[path] for path in timeless]


def natural_order(path: Path) -> list[tuple[int, str]]:
    """A key that puts `9.wav` before `10.wav`."""
    return [(int(digits or 0), text) for digits, text in re.findall(r"(\d*)(\D*)", str(path))]


def _without(time: str, name: str) -> str:
    before, _, after = name.rpartition(time)
    return "_".join(filter(None, (before.rstrip(_PADDING), after.lstrip(_PADDING))))
