"""`Learner`: a plug-in that sees nothing but scaled values, as tensors. One that needs more is a `Component`."""

from abc import ABC, abstractmethod

from torch import Tensor

from stream_ad.learners.plug_ins.stacked import Stacked
from stream_ad.learners.torch_component import ScaledRows, Verdict


class Learner(Stacked, ABC):
    """One model for each asset, all stepped together. `slots` says which assets the rows belong to.

    An asset's results depend neither on the other assets in a call nor on how its rows are split between calls of
    `score`. State has a fixed size, and is declared as `Stacked` describes. The constructor takes a `Shape`.
    """

    statistics: int  # how many raw scores it gives for a row
    spans: tuple[int, ...] = ()  # for each: over how many rows it averages errors before squaring them, if it does
    margin: float = 1.2  # a limit is at least this many times the usual score

    @abstractmethod
    def fit(self, slots: Tensor, rows: ScaledRows, origin: Tensor) -> Tensor:
        """Learn a warm-up in cleared slots, and return its `[asset, row, statistic]` as if it had not been learnt.

        `rows.values + origin[:, None]` are the scaled values without centring, as if all were of the first mode.
        """

    @abstractmethod
    def score(self, slots: Tensor, rows: ScaledRows) -> Verdict:
        """Judge the rows that follow those last remembered. Changes nothing."""

    @abstractmethod
    def learn(self, slots: Tensor, rows: ScaledRows, trusted: Tensor) -> None:
        """Learn the `[asset, row]` that are trusted. They were scored long ago, so the memory stays as it is."""
