"""Times the search in years of a large fleet's journal, in SQLite."""

import time
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.seen_before.faults import DAY_MS, simulated
from stream_ad import Settings
from stream_ad.alarms.records import Transition
from stream_ad.broker.memory import MemoryBroker
from stream_ad.clock import now_ms
from stream_ad.console.state import ConsoleState
from stream_ad.storage.sqlite import SqliteStore

PEERS, YEARS = 300, 5
FAULTS_PER_YEAR = 12


def speed() -> dict[str, str]:
    """Each pump has a fault a month. Its entries are those of one of the simulator's, with another name and time."""
    by_fault: dict[tuple[str, str], list[Transition]] = {}
    for entry in simulated(seed=0).entries:
        if entry.alarm.asset.startswith("pump"):
            by_fault.setdefault((entry.alarm.asset, entry.alarm.id), []).append(entry)
    templates = [entries for entries in by_fault.values() if entries[-1].event == "cleared"]
    months = YEARS * FAULTS_PER_YEAR
    with TemporaryDirectory() as folder, closing(SqliteStore(Path(folder) / "journal.sqlite")) as store:
        count = 0
        for month in range(months):
            month_ms = now_ms() - (months - month) * 365 * DAY_MS // FAULTS_PER_YEAR
            entries = [
                entry
                for pump in range(PEERS)
                for entry in _moved(
                    templates[(pump + month) % len(templates)], pump, month, month_ms + pump * 3_600_000
                )
            ]
            store.write_transitions(entries)
            count += len(entries)
        search = ConsoleState(MemoryBroker(), store, Settings()).fault_search

        def answer_s(pump: int) -> float:
            began_s = time.perf_counter()
            search.seen_before(f"pump-{pump}", f"month-{months - 1}", None)
            return time.perf_counter() - began_s

        began_s = time.perf_counter()
        first_answer_s = answer_s(0)
        while search.seen_before("pump-0", "none", None).searching:
            time.sleep(0.1)
        reading_s = time.perf_counter() - began_s
        answers_s = [answer_s(pump) for pump in range(30)]
    return {
        "journal": f"{PEERS} peers, {YEARS} years, {PEERS * months:,} faults, {count:,} entries",
        "first answer": f"{first_answer_s:.1f} s",
        "all read": f"{reading_s:.1f} s",
        "an answer after that": f"{1000 * median(answers_s):.0f} ms, at most {1000 * max(answers_s):.0f} ms",
    }


def _moved(entries: list[Transition], pump: int, month: int, raised_ms: int) -> list[Transition]:
    shift_ms = raised_ms - entries[0].time_ms
    moved = []
    for number, entry in enumerate(entries):
        cleared_ms = entry.alarm.cleared_ms and entry.alarm.cleared_ms + shift_ms
        place = {"asset": f"pump-{pump}", "id": f"month-{month}", "raised_ms": raised_ms, "cleared_ms": cleared_ms}
        alarm = entry.alarm.model_copy(update=place)
        changes = {"alarm": alarm, "time_ms": entry.time_ms + shift_ms, "sequence": 100 * month + number + 1}
        moved.append(entry.model_copy(update=changes))
    return moved
