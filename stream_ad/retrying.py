"""The one loop that waits out an outage: try, pause, and try again until it works or a stop is requested.

The caller says which errors are worth another try, how long to pause, and what to log.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from stream_ad.errors import TryLater

Result = TypeVar("Result")
Failure = TypeVar("Failure", bound=Exception)


class Stopped(Exception):
    """A stop was requested before the work in hand was done."""


class Backoff:
    """The pauses between attempts. They double from `first_s` to `longest_s`, or stay at `first_s` without one."""

    def __init__(self, first_s: float, longest_s: float | None = None) -> None:
        self.first_s = first_s
        self.longest_s = first_s if longest_s is None else longest_s
        self.last_s = 0.0  # the latest pause, or 0 if nothing has failed since the start or a reset

    def next_s(self) -> float:
        """The pause to make after one more failure."""
        doubled_s = max(2 * self.last_s, self.first_s)
        self.last_s = min(doubled_s, self.longest_s)
        return self.last_s

    def reset(self) -> None:
        """Start again from the first pause. A long-running action calls this when it finds that it works again."""
        self.last_s = 0.0


class RepeatFilter:
    """Tells a new error from a repeat of the last one, so that an outage does not fill the log."""

    def __init__(self) -> None:
        self._last_message = ""

    def is_new(self, error: Exception) -> bool:
        """Whether its message differs from that of the error that was passed last."""
        message = str(error)
        changed = message != self._last_message
        self._last_message = message
        return changed


def retry(
    action: Callable[[], Result],
    *,
    on: type[Failure],
    backoff: Backoff,
    stop: threading.Event,
    report: Callable[[Failure], None],
) -> Result:
    """Call `action` until it does not raise `on`, and return its result. Any other error passes through.

    Each failure is given to `report` and followed by a pause, which is longer than the backoff's if the server asked
    for that. The first attempt is made even if `stop` is set already, so that work in hand can still be finished.
    After a failure, `stop` ends the pause at once and `Stopped` is raised.
    """
    while True:
        try:
            return action()
        except on as error:
            report(error)
            asked_s = error.retry_after_s if isinstance(error, TryLater) else 0
        # Outside the handler, since the error's traceback keeps everything that the attempt held in memory.
        if stop.wait(max(backoff.next_s(), asked_s)):
            raise Stopped


def keep_running(
    job: Callable[[], None],
    *,
    on: type[Failure],
    backoff: Backoff,
    stop: threading.Event,
    report: Callable[[Failure], None],
) -> None:
    """`retry` for a job that has nothing to finish: once `stop` is set it is not started, and nothing is raised."""
    if stop.is_set():
        return
    with suppress(Stopped):
        retry(job, on=on, backoff=backoff, stop=stop, report=report)
