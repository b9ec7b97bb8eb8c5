"""The one interface of everything that scores rows, whether built in or plugged in."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor

from stream_ad.arrays import Flags, Floats
from stream_ad.learners.batch import Batch, WarmUpBatch
from stream_ad.state.parts import Part


@dataclass(frozen=True)
class Shape:
    """What the assets of one learner have in common."""

    sensors: int
    horizon: int  # rows over which what was learnt fades
    seed: int = 0
    device: torch.device = torch.device("cpu")  # noqa: RUF009 - immutable

    def stack(self, *size: int, dtype: torch.dtype = torch.float32) -> Tensor:
        """An empty `[slot, *size]` array of state, for a `Learner`."""
        return torch.zeros((0, *size), dtype=dtype, device=self.device)


class BatchVerdict(NamedTuple):
    """What a component makes of a batch."""

    statistics: Floats  # [row, statistic]: raw scores, about χ² when healthy; each is given a limit of its own
    shares: Floats  # [row, sensor]: each sensor's responsibility, never negative, on any scale
    expected: Floats  # [row, sensor]: the values that would have been normal, in the units of `Batch.scaled`
    judged: Flags | None = None  # [row]: false where it has nothing to say; None if it judged every row


class Component(Part, ABC):
    """A method of scoring, with one model for each asset, all stepped together.

    Its state is the arrays that its class declares with `saved`, and nothing else. They have a slot for each asset
    and a fixed size. When their keys, shapes or meaning change, raise `version` and give `migrate` a step.

    An asset's results must depend neither on the other assets in a batch, nor on how its rows are split between
    calls of `score`. If a method raises, its changes are undone, and the assets that it fails on get a notice.
    """

    statistics: int  # how many raw scores it gives for a row
    spans: tuple[int, ...] = ()  # for each: over how many rows it averages errors before squaring them, if it does
    margin: float = 1.2  # a limit is at least this many times the usual score

    looks_back: int = 4
    """How many earlier rows a score draws on directly.

    Of a run of rows without values it is shown only so many. They empty its window, and more would only make its
    evidence fade.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape.sensors, shape.device)
        self.shape = shape

    @abstractmethod
    def fit(self, batch: WarmUpBatch) -> Floats:
        """Learn warm-ups in cleared slots, and return their `[row, statistic]` as if they had not been learnt."""

    @abstractmethod
    def score(self, batch: Batch) -> BatchVerdict:
        """Judge the rows that follow those it scored last. It may remember them, but must not learn them."""

    @abstractmethod
    def learn(self, batch: Batch, trusted: Flags) -> None:
        """Learn the `[row]` that are trusted. They were scored long ago, so what `score` remembers stays as it is."""

    def adopt(self, batch: Batch) -> None:
        """Take as normal one asset's rows that an operator has accepted.

        They are already a new mode, and `scaled` is centred on it. Only a component that works on `values` has
        anything to do.
        """


class BuiltIn(Component):
    """A component of our own, for which the Monitor can drop two precautions that it takes with a plug-in.

    It takes padded batches, so assets of several widths can share it. And if its `score` raises it has changed
    nothing, so its state need not be copied before every step.
    """

    self_reliant = False
    """Its one statistic is already a score, where 1 is the limit, and it can start from lessons alone."""


def is_self_reliant(component: Component) -> bool:
    return isinstance(component, BuiltIn) and component.self_reliant


@runtime_checkable
class Borrower(Protocol):
    """A component that can watch an asset of a known fleet long before its warm-up ends."""

    def borrow(self, batch: WarmUpBatch) -> Floats:
        """Start from one asset's first few rows, and return `[row, statistic]` of healthy rows to set limits by."""


class LoopVerdict(NamedTuple):
    """The arrays of a `BatchVerdict`, as a compiled loop fills them in."""

    statistics: Floats
    shares: Floats
    expected: Floats

    @classmethod
    def zeros(cls, batch: Batch, statistics: int) -> "LoopVerdict":
        shape = batch.scaled.shape
        return cls(
            np.zeros((len(batch), statistics), np.float32), np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        )


class NotFinite(ArithmeticError):
    """A component gave NaN or infinity on a row that it claimed to judge."""


def require_finite(verdict: BatchVerdict, batch: Batch) -> None:
    """Raise `NotFinite` unless each judged row that has values has finite statistics and shares."""
    counted = batch.modes >= 0
    if verdict.judged is not None:
        counted &= verdict.judged
    for name, numbers in (("statistic", verdict.statistics), ("share", verdict.shares)):
        with np.errstate(over="ignore"):
            as_kept = np.asarray(numbers, np.float32)
        if not np.isfinite(as_kept[counted]).all():
            raise NotFinite(f"it gave a {name} that is NaN or infinite")
