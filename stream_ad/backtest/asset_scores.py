"""Splits the Monitor's `Scores` by asset, and picks out the kinds of row that a backtest counts."""

from collections.abc import Iterator
from dataclasses import fields, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from stream_ad.results import Scores, Status

_NOT_BY_ROW = ("described", "reviews", "assets", "sensors", "learner_names")
_ROW_ARRAYS = [field.name for field in fields(Scores) if field.name not in _NOT_BY_ROW]
_IS_TAKEN = np.array([not status.set_aside for status in sorted(Status)])  # [status]


def split_by_asset(scores: Scores) -> Iterator[Scores]:
    """A `Scores` for each asset that has rows. Their arrays are views, so no value is copied."""
    starts = np.flatnonzero(np.diff(scores.owner, prepend=-1)).tolist()
    for start, end in pairwise([*starts, len(scores.owner)]):
        owner = scores.owner[start]
        arrays = {name: getattr(scores, name)[start:end] for name in _ROW_ARRAYS}
        arrays["owner"] = np.zeros(end - start, np.intp)
        asset = scores.assets[owner]
        reviews = tuple(review for review in scores.reviews if review.asset == asset)
        yield replace(scores, assets=[asset], sensors=[scores.sensors[owner]], reviews=reviews, **arrays)


def watched_rows(scores: Scores) -> NDArray[np.bool_]:
    """[row]: whether it was scored. An asset that is adopting a change goes on being watched, if it has a score."""
    is_adopting_with_score = (scores.status == Status.adopting) & ~np.isnan(scores.score)
    watched: NDArray[np.bool_] = (scores.status == Status.watching) | is_adopting_with_score
    return watched


def taken_rows(scores: Scores) -> NDArray[np.bool_]:
    """[row]: whether the asset took it in, and did not set it aside as late, repeated or impossibly dated."""
    return _IS_TAKEN[scores.status]
