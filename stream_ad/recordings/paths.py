"""Finds the files that a user's paths stand for, and names an asset after each."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.suffixes import SUFFIXES, format_suffix, without_compression


def find_files(paths: list[Path], skip: Collection[Path]) -> list[Path]:
    """Each file once, in the order given. A folder stands for the recordings anywhere beneath it, except `skip`."""
    skipped = [path.resolve() for path in skip]
    files: dict[Path, Path] = {}  # by resolved path
    for path in paths:
        if not path.exists():
            raise StreamAdError(f"{path}: there is no such file or folder")
        if path.is_dir():
            files |= {file.resolve(): file for file in _files_in_folder(path, skipped)}
        elif path.is_file():
            files[path.resolve()] = path
        else:
            raise StreamAdError(f"{path}: a recording is read more than once, so it must be a file, not a pipe")
    return list(files.values())


def asset_names(files: list[Path]) -> list[str]:
    """Each file's name without its extension, with as many folders as tell it from its namesakes.

    Files that differ only in their extensions keep those.
    """
    stems = [without_compression(file.absolute()).with_suffix("").parts[1:] for file in files]
    stem_counts = Counter(stems)
    paths = [
        file.absolute().parts[1:] if stem_counts[stem] > 1 else stem for file, stem in zip(files, stems, strict=True)
    ]
    ending_counts = Counter(ending for path in paths for ending in _endings(path))
    names = []
    for path in paths:
        shortest_unique = next((ending for ending in _endings(path) if ending_counts[ending] == 1), path)
        names.append("/".join(shortest_unique))
    return names


def _endings(parts: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The last part of a path, its last two, and so on."""
    return [parts[-depth:] for depth in range(1, len(parts) + 1)]


def _files_in_folder(folder: Path, skipped: list[Path]) -> list[Path]:
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if format_suffix(file) in SUFFIXES
        and file.is_file()
        and not _is_hidden(file.relative_to(folder))
        and file.resolve() not in skipped
    ]
    if not files:
        raise StreamAdError(f"{folder}: the folder has no file that ends in {', '.join(SUFFIXES)}")
    return files


def _is_hidden(path: Path) -> bool:
    """Whether it is hidden, lies in a hidden folder, or is the lock that Excel keeps beside an open workbook."""
    return any(part.startswith((".", "~$")) for part in path.parts)
