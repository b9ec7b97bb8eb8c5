"""New curves leave other residuals. The offsets follow, so that the latest rows are as surprising as before."""

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.learners.relations.curves import DOUBT, Prediction
from stream_ad.learners.relations.loop import CLIP

FAR_NARROWER = 3.0  # times, from which a new spread shows that the old residuals were mostly the old curves' error
ENOUGH_ROWS = 8.0  # of the typical spread, to set an offset in full. Less evidence leaves it nearer to 0


def carried_offsets(offsets: Floats, before: Prediction, after: Prediction, typical_spread: Floats) -> Floats:
    """The `[sensor, span]` offsets for new curves, from what the old and the new make of the latest rows.

    A row counts by its precision. So a stop, in which every spread is wide, leaves the offsets near 0, and does not
    pass its errors on to the running machine.
    """
    surprises = before.residual - offsets[:, -1]
    surprises -= surprises.clip(-DOUBT * before.extrapolated, DOUBT * before.extrapolated)
    kept = np.nan_to_num(np.minimum(FAR_NARROWER * after.spread / before.spread, 1))
    kept_surprises = kept * np.nan_to_num(surprises)

    implied = after.residual - kept_surprises  # [row, sensor]: the offset that each row asks for
    weights = np.where(np.isnan(implied), 0, typical_spread**2 / (after.spread**2 + kept_surprises**2))
    middle = _weighted_medians(np.nan_to_num(implied), weights)
    implied = implied.clip(middle - CLIP * after.spread, middle + CLIP * after.spread)
    longest = np.nansum(weights * implied, axis=0) / np.maximum(weights.sum(0), ENOUGH_ROWS)

    share_kept = (weights * kept).sum(0) / (weights.sum(0) + 1e-300)
    carried: Floats = longest[:, None] + share_kept[:, None] * (offsets - offsets[:, -1:])
    return carried


def _weighted_medians(values: Floats, weights: Floats) -> Floats:
    """`[column]`, of `[row, column]`."""
    order = np.argsort(values, axis=0)
    weight_so_far = np.take_along_axis(weights, order, axis=0).cumsum(0)
    middle = (weight_so_far >= weight_so_far[-1] / 2).argmax(0)
    medians: Floats = np.take_along_axis(values, order, axis=0)[middle, np.arange(values.shape[1])]
    return medians
