"""Measures how well scores alone tell faulty rows from healthy ones, at every threshold."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.backtest.metrics.figures import Figures

TOP_ROWS = 10  # for the precision among the highest scores

# A score's bin is the leading bits of its float32: 1,024 bins for each doubling, so scores 0.1% apart are told apart.
_DROPPED_BITS = 13
_LOWEST_SCORE = np.float32(2.0**-20)
_HIGHEST_SCORE = np.float32(2.0**44)
_FIRST_BIN = int(_LOWEST_SCORE.view(np.int32)) >> _DROPPED_BITS
_LAST_BIN = int(_HIGHEST_SCORE.view(np.int32)) >> _DROPPED_BITS


class AccuracyCurve(NamedTuple):
    """The contrastive accuracy plot. A row at or above the threshold is called faulty. Arrays are [threshold]."""

    thresholds: NDArray[np.float64]
    healthy: NDArray[np.float64]  # the share of healthy rows that are called healthy
    faulty: NDArray[np.float64]  # the share of faulty rows that are called faulty

    def break_even(self) -> tuple[float, float]:
        """The threshold and accuracy at which the two shares cross; the middle, if they stay level for a while."""
        crossing = int(np.abs(self.healthy - self.faulty).argmin())
        below = max(crossing - 1, 0)
        threshold = np.sqrt(self.thresholds[crossing] * self.thresholds[below])  # no score lies between the two
        accuracy = float(self.healthy[crossing] + self.faulty[crossing]) / 2
        return float(f"{threshold:.4g}"), accuracy


class ScoreHistogram:
    """Counts healthy and faulty rows by their score.

    It takes scores in units of the limit at `limit_factor = 1`, so that a threshold is a value for that setting.
    """

    def __init__(self) -> None:
        self._counts = np.zeros((2, _LAST_BIN - _FIRST_BIN + 1), np.int64)  # [healthy and faulty, bin]
        self._top_scores = np.empty(0)  # [rank]: the highest so far
        self._top_faulty = np.empty(0, bool)  # [rank]

    def add(self, scores: NDArray[np.float32], faulty: NDArray[np.bool_]) -> None:
        scores = np.nan_to_num(scores)
        bits = np.clip(scores, _LOWEST_SCORE, _HIGHEST_SCORE).view(np.int32)
        np.add.at(self._counts, (faulty.astype(np.intp), (bits >> _DROPPED_BITS) - _FIRST_BIN), 1)

        lowest_of_top = self._top_scores[-1] if len(self._top_scores) == TOP_ROWS else -np.inf
        is_high = scores >= lowest_of_top
        top_scores = np.concatenate([self._top_scores, scores[is_high]])
        top_faulty = np.concatenate([self._top_faulty, faulty[is_high]])
        ranking = np.lexsort((top_faulty, -top_scores))[:TOP_ROWS]  # in a tie, healthy rows count against us
        self._top_scores = top_scores[ranking]
        self._top_faulty = top_faulty[ranking]

    def curve(self) -> AccuracyCurve | None:
        """The accuracy at each threshold, or `None` unless there are both healthy and faulty rows."""
        if not self._counts.any(axis=1).all():
            return None
        used_bins = np.flatnonzero(self._counts.any(axis=0))
        counts = self._counts[:, used_bins]
        healthy_below, faulty_below = (counts.cumsum(axis=1) - counts) / counts.sum(axis=1, keepdims=True)
        lower_edges = ((used_bins + _FIRST_BIN) << _DROPPED_BITS).astype(np.int32).view(np.float32)
        return AccuracyCurve(lower_edges.astype(np.float64), healthy=healthy_below, faulty=1 - faulty_below)

    def figures(self) -> Figures:
        """The figures of summary.json that do not depend on the limit. There are none without a `curve`."""
        curve = self.curve()
        if curve is None:
            return {}
        counts = self._counts[:, self._counts.any(axis=0)]
        healthy, faulty = counts[:, ::-1].astype(np.float64)  # [bin], the highest first
        precision = faulty.cumsum() / (faulty + healthy).cumsum()
        faulty_above = faulty.cumsum() - faulty / 2  # half of the ties
        threshold, accuracy = curve.break_even()
        return {
            "auprc": round(float(precision @ faulty / faulty.sum()), 6),
            "auroc": round(float(faulty_above @ healthy / faulty.sum() / healthy.sum()), 6),
            "precision_at_10": float(self._top_faulty.mean()),
            "break_even_limit_factor": threshold,
            "break_even_accuracy": round(accuracy, 6),
        }
