"""The program of the child process. It does one task, as `tasks` describes, and ends at once if the console does."""

import logging
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from typing import BinaryIO

from stream_ad.console.engineering.tasks import MeasuringTask, Progress, TrainingTask
from stream_ad.errors import StreamAdError
from stream_ad.readings import Readings
from stream_ad.recordings.reader import read_recordings

NICENESS = 5  # a scorer on the same machine comes first


def do_task(orders: BinaryIO, answer: Callable[[object], None], once_read: Callable[[], None]) -> None:
    """Read a task and its rows, and `answer` with the progress and the result."""
    task: TrainingTask | MeasuringTask = pickle.load(orders)
    rows: Iterator[Readings] = iter(lambda: pickle.load(orders), None)
    try:
        with read_recordings([rows], task.settings) as recordings:
            once_read()
            answer(Progress("Loading the learners"))
            from stream_ad.console.engineering import modelling  # only now: it takes seconds

            [track] = recordings.assets.values()
            if isinstance(task, TrainingTask):
                answer(modelling.train_and_try(task, track, answer))
            else:
                answer(modelling.measure(task, track, answer))
    except StreamAdError as error:
        answer(StreamAdError(str(error)))


def main() -> None:
    os.nice(NICENESS)
    logging.basicConfig(level=logging.ERROR)  # what the page should say is in the result
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a plug-in may print

    def answer(message: object) -> None:
        pickle.dump(message, answers)
        answers.flush()

    try:
        do_task(sys.stdin.buffer, answer, threading.Thread(target=_end_with_the_console, daemon=True).start)
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):  # the console has gone
        sys.exit(1)


def _end_with_the_console() -> None:
    """Nothing more is sent, so the read returns only once the console has closed the pipe, or has been killed."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main()
