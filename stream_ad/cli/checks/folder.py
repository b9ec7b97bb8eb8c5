"""Tries the data folder of the single-machine mode, and the settings of its producers."""

import os
import shutil
from contextlib import closing
from pathlib import Path

from stream_ad.cli.connections import open_log, open_store
from stream_ad.cli.standalone.folder import DataFolder
from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings
from stream_ad.wording import listed

LEAST_FREE_MB = 200  # for SQLite's write-ahead files and one more snapshot


def has_log(settings: Settings) -> bool:
    """False only for a data folder in which nothing has run yet."""
    return settings.standalone.data is None or DataFolder(settings.standalone.data).has_log


def check_folder(settings: Settings) -> str:
    """Opens its files, but makes none."""
    path = Path(settings.standalone.data or "").absolute()
    existing = next(each for each in (path, *path.parents) if os.access(each, os.F_OK))
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        raise StreamAdError(f"{existing} is not a folder in which this login may write")
    free_mb = shutil.disk_usage(existing).free // 10**6
    if free_mb < LEAST_FREE_MB:
        raise StreamAdError(f"only {free_mb} MB are free on the disk of {path}, and watching stops when it is full")
    free = f"{free_mb:,} MB are free on its disk"
    if not has_log(settings):
        return f"{path} will be set up by the first start; {free}"
    with open_log(settings), closing(open_store(settings)):
        taken_bytes = sum(file.stat().st_size for file in path.iterdir())
    return f"{path} takes {taken_bytes // 10**6:,} MB, and {free}"


def check_producers(settings: Settings) -> str:
    from stream_ad.cli.standalone.producing import configured_producers

    names = list(configured_producers(settings))
    return f"{listed(names)}: set up well, but no source was contacted" if names else "none is configured"
