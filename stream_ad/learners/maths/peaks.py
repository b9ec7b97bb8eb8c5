"""What is ordinary on an asset, from the highest value that a statistic reached between each two reviews."""

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.learners.maths.sampling import NOT_KEPT, places_in_sample

REVIEW_MS = 12 * 3_600_000
REVIEW_ROWS = 16  # at least
REVIEWS_A_MONTH = 60
KEPT_PEAKS = 64
PEAK_HORIZON = 360  # reviews, which is half a year
FEW = 3  # peaks that may always be faults, unless they are most of the record


def rows_between_reviews(period_ms: float) -> int:
    return max(round(REVIEW_MS / max(period_ms, 1)), REVIEW_ROWS)


def keep_peaks(record: Floats, number: int, peaks: Floats) -> None:
    """Enter a review's peaks in a `[KEPT_PEAKS, ...]` record of logarithms, where 0 stands for none. So does a 0."""
    [place] = places_in_sample(np.array([number]), KEPT_PEAKS, PEAK_HORIZON)
    if place != NOT_KEPT:
        record[place] = np.where(peaks > 0, np.log1p(peaks), record[place])


def ordinary_peaks(
    record: Floats, shares: tuple[float | Floats, ...], gap: float, most_faults: float | Floats
) -> Floats:
    """`[share, ...]`: quantiles of a record's peaks; 0 where it has none.

    Upsets that shade into the everyday are the asset's nature. Those that stand apart, `gap` times as high as any
    below them, are faults and are left out. That holds up to the share `most_faults` of all peaks.
    """
    peaks = np.sort(np.where(record > 0, np.expm1(record, dtype=float), np.inf), axis=0)
    count = np.isfinite(peaks).sum(0)
    rank = np.arange(1, KEPT_PEAKS).reshape(-1, *[1] * count.ndim)
    may_be_faults = np.maximum(most_faults * count, np.minimum(FEW, count / 2))
    apart = (peaks[1:] > gap * peaks[:-1]) & (count - rank <= may_be_faults)
    ordinary = np.where(apart.any(0), apart.argmax(0) + 1, count)
    places = np.round([share * np.maximum(ordinary - 1, 0) for share in shares]).astype(np.int64)
    return np.where(count > 0, np.take_along_axis(peaks, places, axis=0), 0)
