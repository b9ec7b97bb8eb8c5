"""Fills the gaps of a wide asset's lagged rows, as `loop._fill` does for a narrow one.

That solves a system for each row, which takes a second when most of 1,000 sensors are missing. Here LAPACK solves it,
and only once for as long as the same sensors stay away.
"""

import numpy as np
import torch
from torch import Tensor

from stream_ad.abandoning import stop_if_abandoned
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.t2.loop import HotellingModel


class WideGapFiller:
    """Keeps the factors of the last system that it solved. They save time, and change no result."""

    def __init__(self) -> None:
        self._key = b""
        self._factors: tuple[Tensor, Tensor] | None = None

    def fill(self, lagged: Floats, slots: Integers, model: HotellingModel) -> None:
        """Replace the NaN of `[row, lag × sensor]` by their conditional means."""
        missing = np.isnan(lagged)
        lagged[missing] = 0
        for row in np.flatnonzero(missing.any(1) & ~missing.all(1)).tolist():
            stop_if_abandoned()
            whitener = model.whitener[slots[row]].reshape(lagged.shape[1], -1)
            lagged[row, missing[row]] = self._means(lagged[row], missing[row], whitener, model.precision[slots[row]])

    def _means(self, lagged: Floats, missing: Flags, whitener: Floats, precision: Floats) -> Floats:
        """Of one lagged row whose gaps are 0, under `Hotelling._joint_precision`."""
        sensors = len(precision)
        lags, gaps = np.divmod(np.flatnonzero(missing), sensors)
        of_gaps = whitener[missing].astype(float)
        pull = of_gaps @ np.einsum("i,ij->j", lagged, whitener, dtype=float)
        for lag, earlier in enumerate(lagged.reshape(-1, sensors)[1:], start=1):
            pull[lags == lag] += precision[gaps[lags == lag]] @ earlier.astype(float)

        key = missing.tobytes() + whitener.diagonal().tobytes() + precision.diagonal().tobytes()  # a lesson moves these
        if self._factors is None or key != self._key:
            in_one_earlier_row = (lags[:, None] == lags) & (lags > 0)
            system = of_gaps @ of_gaps.T + precision[np.ix_(gaps, gaps)] * in_one_earlier_row
            self._factors = torch.linalg.lu_factor(torch.from_numpy(system))
            self._key = key
        means: Floats = -torch.linalg.lu_solve(*self._factors, torch.from_numpy(pull[:, None])).numpy()[:, 0]
        return means
