"""The threads on which lanes work. The Monitor spends its time in torch and compiled loops, which release the GIL."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

# The most seconds that a job is expected to take, and the threads for such jobs. A job thus never waits for a far
# longer one. The longest run one at a time, since each may take a gigabyte.
_THREADS = {1.0: 3, 5.0: 1, float("inf"): 1}


class LaneWorkers:
    """A thread is started with the first job that needs it."""

    def __init__(self) -> None:
        self._pools = {most_s: ThreadPoolExecutor(threads, "lane") for most_s, threads in _THREADS.items()}

    def submit(self, job: Callable[[], None], expected_s: float) -> Future[None]:
        pool = next(pool for most_s, pool in self._pools.items() if expected_s <= most_s)
        return pool.submit(job)

    def close(self) -> None:
        """Drop the jobs that have not begun, and do not wait for the others."""
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)
