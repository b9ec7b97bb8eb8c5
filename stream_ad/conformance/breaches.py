"""The two ways in which a check can end early, and the wording of an exception from a learner's own code."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

LIBRARIES = {"stream_ad", "torch", "numpy", "scipy", "numba", "river", *sys.stdlib_module_names}


class ContractBreach(Exception):
    """A learner did not do what the contract asks. The message says what it did."""


class CheckNotApplicable(Exception):
    """A check asks nothing of this learner. The message says why."""


@contextmanager
def calling(step: str) -> Iterator[None]:
    """Turn whatever the block raises into a breach that names the `step` and the place in the author's file."""
    try:
        yield
    except (ContractBreach, CheckNotApplicable):
        raise
    except Exception as error:  # a plug-in may raise anything
        raise ContractBreach(f"{step} raised {type(error).__name__}{place_of(error)}: {error}") from error


def place_of(error: BaseException) -> str:
    """` at FILE, line N` for the last line outside the libraries that led to an error, or nothing if there is none."""
    places = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in LIBRARIES
    ]
    if not places:
        return ""
    authors_file = places[0][0]  # any later file is one that the author's code called
    last_line = [line for file, line in places if file == authors_file][-1]
    return f" at {authors_file}, line {last_line}"
