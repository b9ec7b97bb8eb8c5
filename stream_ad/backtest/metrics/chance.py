"""How many failures the same number of calls would have warned of, had they come at random times."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MOST_WINDOWS = 1000  # of one asset, for its odds; the time that they take grows with the square


class RandomCalls(NamedTuple):
    """One asset's calls, of which each falls anywhere in its watched time, whatever the others do."""

    calls: int
    shares: Sequence[float]  # [failure]: the part of that time which is in its warning window. Windows never overlap

    def expected_warnings(self) -> float:
        """The mean number of windows that get a call."""
        return sum(1 - (1 - share) ** self.calls for share in self.shares)

    def odds(self) -> NDArray[np.float64]:
        """[count]: the probability that just so many windows get a call. It is exact, but for rounding.

        Windows compete for the calls, but would be independent if the number of calls were Poisson. So this multiplies
        their generating functions for that case, and takes out the term with the true number by a Fourier sum. With
        so many points, the other terms that the sum picks up are ten standard deviations away.
        """
        calls = self.calls
        points = 32 + 10 * math.isqrt(calls)
        roots = np.exp(2j * np.pi * np.arange(points) / points)  # [point]
        generating = np.zeros((min(calls, len(self.shares)) + 1, points), complex)  # [count, point]
        generating[0] = np.exp(calls * (1 - sum(self.shares)) * (roots - 1))  # of the time outside every window
        for share in self.shares:
            no_call = math.exp(-calls * share)
            some_call = np.exp(calls * share * (roots - 1)) - no_call
            generating[1:] = generating[1:] * no_call + generating[:-1] * some_call
            generating[0] *= no_call
        weights = np.maximum((generating @ roots ** -(calls % points)).real, 0)
        odds: NDArray[np.float64] = weights / weights.sum()
        return odds


def chance_of_at_least(warned: int, assets: Sequence[RandomCalls]) -> float | None:
    """The probability that random calls warn of so many of all assets' failures. `None` beyond `MOST_WINDOWS`."""
    if any(len(asset.shares) > MOST_WINDOWS for asset in assets):
        return None
    odds = reduce(np.convolve, (asset.odds() for asset in assets if asset.shares), np.ones(1))
    return round(float(odds[warned:].sum()), 9)
