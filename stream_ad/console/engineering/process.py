"""Has a task done by a process of its own, so that it holds up neither the console nor a scorer beside it."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from typing import IO

from stream_ad.console.engineering.tasks import MeasuringTask, Progress, TrainingTask
from stream_ad.errors import StreamAdError
from stream_ad.readings import Readings

COMMAND = (sys.executable, "-P", "-m", "stream_ad.console.engineering.child")
_CHECK_EVERY_S = 0.1  # for a cancellation


def run_in_child(
    task: TrainingTask | MeasuringTask,
    rows: Iterable[Readings],
    tell: Callable[[Progress], None],
    cancelled: threading.Event,
) -> object:
    """The task's result. The child is killed as soon as `cancelled` is set, and is gone when this returns or raises."""
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("STREAM_AD_")}
    child = subprocess.Popen(
        COMMAND,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment | {"OMP_NUM_THREADS": "1"},  # it needs no secret, and gets one core
        start_new_session=True,  # Ctrl-C is for the console, which then ends it
    )
    assert child.stdin
    assert child.stdout
    threading.Thread(target=_kill_if_cancelled, args=(child, cancelled), daemon=True).start()
    try:
        with suppress(BrokenPipeError):  # it has refused the rows, and its answer says why
            for message in chain([task], rows, [None]):
                pickle.dump(message, child.stdin)
            child.stdin.flush()
        return _result(child.stdout, tell)
    finally:
        child.kill()
        child.wait()
        child.stdout.close()
        with suppress(BrokenPipeError):
            child.stdin.close()


def _result(answers: IO[bytes], tell: Callable[[Progress], None]) -> object:
    while True:
        try:
            answer = pickle.load(answers)
        except (EOFError, pickle.UnpicklingError) as error:
            raise StreamAdError(
                "the process that trains has ended without an answer; it may have run out of memory, "
                "or the console's log says why"
            ) from error
        if isinstance(answer, StreamAdError):
            raise answer
        if not isinstance(answer, Progress):
            return answer
        tell(answer)


def _kill_if_cancelled(child: subprocess.Popen[bytes], cancelled: threading.Event) -> None:
    while child.returncode is None:
        if cancelled.wait(_CHECK_EVERY_S):
            child.kill()
            return
