"""Lets one thread end a long computation of another, whose result nobody wants any more."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


class Abandoned(BaseException):
    """What the computation was changing must be thrown away. It is no `Exception`, or a learner would be blamed."""


@contextmanager
def abandoned_on(event: threading.Event) -> Iterator[None]:
    """Have this thread's work in a `with` block raise `Abandoned` soon after the event is set."""
    token = _abandoned.set(event)
    try:
        yield
    finally:
        _abandoned.reset(token)


def stop_if_abandoned() -> None:
    """Call it in each round of a loop that can take seconds."""
    if (event := _abandoned.get()) and event.is_set():
        raise Abandoned
