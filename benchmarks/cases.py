"""How quick cases and the shift's page are at their limits. Run `python -m benchmarks.cases`; it needs no server."""

import statistics
import time
from collections.abc import Iterator

from stream_ad.broker.memory import MemoryBroker
from stream_ad.cases.records import CaseAlarm, CaseChange
from stream_ad.clock import now_ms
from stream_ad.console.cases.log import MOST_CASES
from tests.console.cases import enter
from tests.console.staged import staged
from tests.servers import wait_for

ASSETS = [f"area-{number % 50}/pump-{number}" for number in range(5000)]
IN_ALARM = 1000
REPEATS = 5
HOUR_MS = 3_600_000


def changes_of_case(number: int) -> Iterator[CaseChange]:
    """One case an hour into the past, of which every tenth is still open."""
    case_id, time_ms = f"C-{number}", now_ms() - (number + 1) * HOUR_MS
    alarm = CaseAlarm(asset=ASSETS[number % len(ASSETS)], alarm_id=f"anomaly-{time_ms}-1", message="flow is low")
    yield CaseChange(case_id=case_id, time_ms=time_ms, opens=True, title="Low flow", added=(alarm,))
    yield CaseChange(case_id=case_id, time_ms=time_ms + 1, owner=f"crew {number % 20}")
    yield CaseChange(case_id=case_id, time_ms=time_ms + 2, finding="The strainer was blocked, and has been cleaned.")
    yield CaseChange(case_id=case_id, time_ms=time_ms + 3, state="closed" if number % 10 else "waiting")


def main() -> None:
    broker = MemoryBroker()
    enter(broker, *(change for number in range(MOST_CASES) for change in changes_of_case(number)))
    started_s = time.perf_counter()
    with staged(broker=broker) as stage:
        wait_for(lambda: not stage.state.cases.gap)
        print(f"starting, with {MOST_CASES:,} cases read: {time.perf_counter() - started_s:.2f} s")
        earlier_ms = now_ms() - 24 * HOUR_MS
        stage.score(ASSETS, time_ms=earlier_ms)
        stage.score(ASSETS)
        stage.publish([entry for asset in ASSETS[:IN_ALARM] for entry in stage.raised(asset, earlier_ms)])
        for path, query in [
            ("cases", {}),
            ("cases", {"search": "no such text"}),
            ("cases/current", {}),
            ("history", {"asset": ASSETS[-1]}),
            ("shift", {}),
            ("shift", {"at_ms": earlier_ms}),
        ]:
            times_s = []
            for _ in range(REPEATS):
                started_s = time.perf_counter()
                stage.get(path, **query)
                times_s.append(time.perf_counter() - started_s)
            print(f"api/{path} {query or ''}: {statistics.median(times_s):.2f} s, the median of {REPEATS}")


if __name__ == "__main__":
    main()
