"""Chooses the rows of `Scores` that are stored."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_ad.results import Scores, Status

STATUS_NAMES = np.array([Status(code).name for code in range(len(Status))], dtype=object)  # [status]
_SET_ASIDE = np.array([Status(code).set_aside for code in range(len(Status))])  # [status]


def select_rows(scores: Scores, chosen: NDArray[np.bool_]) -> Scores:
    """The scores of the chosen rows. The list of assets stays whole, even if one is left with no row."""
    if chosen.all():
        return scores
    columns: dict[str, Any] = {
        name: rows[chosen] for name, rows in vars(scores).items() if isinstance(rows, np.ndarray)
    }
    return replace(scores, **columns)


def storable(scores: Scores) -> Scores:
    """The scores without the rows that were set aside, which would overwrite what is stored for their times."""
    return select_rows(scores, ~_SET_ASIDE[scores.status])


def late_rows(batches: Iterable[Scores]) -> Iterator[Scores]:
    """The late rows of each batch that has any. Their values are stored apart from those of the other rows."""
    for scores in batches:
        is_late = scores.status == Status.late.value
        if is_late.any():
            yield select_rows(scores, is_late)
