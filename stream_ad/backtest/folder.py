"""The folder of results. They appear there whole or not at all, and replace nothing but an earlier backtest's."""

import json
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from stream_ad.alarm_tables import JOURNAL_COLUMNS
from stream_ad.errors import StreamAdError

COMPARED = "compared"  # the folder of a second configuration's tables
DESCRIPTIONS = "described_sensors.csv"
_UNFINISHED = ".unfinished-backtest"

# The columns that releases have added to alarms.csv since the first. An earlier one's file lacks the last of them.
_LATER = "".join(f"(,{column})?" for column in JOURNAL_COLUMNS[JOURNAL_COLUMNS.index("note") + 1 :]).encode()

# How each file begins, in every release. The console exports alarms.csv's columns too, but after a byte-order mark.
_BEGINNINGS = {
    "scores.csv": rb"asset,time,status,t2,rcae,vmf,score,alarm,change,sensors,",
    "alarms.csv": rb"asset,time,kind,event,state,priority,announced,alarm_id,[a-z,]*,reason,note%b\r?\n" % _LATER,
    DESCRIPTIONS: rb"asset,sensor,description,unit,low,high,valid_min,valid_max,least_change\r?\n",
    "report.html": rb"<!doctype html>.*<title>Backtest \S+ stream-ad</title>",
    "summary.json": rb'\{\s+"version": \d+,\s+"sources":',
}
_BEGINNING_BYTES = 1000

_OF_A_COMPARISON = (f"{COMPARED}/scores.csv", f"{COMPARED}/alarms.csv", f"{COMPARED}/{DESCRIPTIONS}")
OUTPUTS = (*_OF_A_COMPARISON, *_BEGINNINGS)  # in the order in which they appear


def refuse_others_files(out: Path, comparing: bool) -> None:
    """Raises `StreamAdError` if a result would take the place of a file that is not an earlier backtest's."""
    earlier = _earlier_results(out)
    for name in OUTPUTS if comparing else _BEGINNINGS:
        path = out / name
        if (path.exists() or path.is_symlink()) and path not in earlier:
            raise StreamAdError(f"{path} would be overwritten, and no backtest left it so; choose another --out")
    if comparing and (out / COMPARED).exists() and not (out / COMPARED).is_dir():
        raise StreamAdError(f"{out / COMPARED} is no folder, so B's tables cannot go there; choose another --out")


@contextmanager
def publishing(out: Path, comparing: bool) -> Iterator[Path]:
    """Gives a hidden folder to write in. Its files move to `out` if the block ends well, and are dropped otherwise."""
    unfinished = out / _UNFINISHED
    unfinished.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(unfinished / "lock").acquire(blocking=False)
    except Timeout:
        raise StreamAdError(f"another backtest is writing to {out}; wait for it, or choose another --out") from None
    with lock:
        try:
            draft = unfinished / "draft"
            shutil.rmtree(draft, ignore_errors=True)  # of a run that was killed
            draft.mkdir()
            refuse_others_files(out, comparing)
            yield draft
            refuse_others_files(out, comparing)  # a run can take hours
            with ThreadPoolExecutor(1) as thread:  # a signal interrupts only the main thread, which waits for this one
                thread.submit(_move_into_place, out, draft).result()
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)


def _move_into_place(out: Path, draft: Path) -> None:
    """Remove the earlier results, and move in those of `draft`.

    summary.json leaves first and comes last. So two runs' files never mix, and where it is, all the others are.
    """
    for path in reversed(_earlier_results(out)):
        path.unlink()
        if path.parent != out:
            with suppress(OSError):  # it still holds something
                path.parent.rmdir()
    for name in OUTPUTS:
        if (draft / name).exists():
            (out / name).parent.mkdir(exist_ok=True)
            shutil.move(draft / name, out / name)


def _earlier_results(out: Path) -> list[Path]:
    """The files of an earlier backtest. Those in `compared` count only if its summary tells of a comparison."""
    names = OUTPUTS if _tells_of_a_comparison(out / "summary.json") else _BEGINNINGS
    return [out / name for name in names if _is_a_result(out / name)]


def _tells_of_a_comparison(summary: Path) -> bool:
    try:
        return _is_a_result(summary) and bool(json.loads(summary.read_bytes()).get("compared"))
    except ValueError:
        return False


def _is_a_result(path: Path) -> bool:
    """Whether the file begins as a backtest's does.

    An empty file counts: the first release left one when it was stopped, and there is nothing in it to lose.
    """
    try:
        with path.open("rb") as file:
            beginning = file.read(_BEGINNING_BYTES)
    except OSError:
        return False
    return not beginning or re.match(_BEGINNINGS[path.name], beginning, re.DOTALL) is not None
