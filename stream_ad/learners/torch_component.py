"""Components that compute in torch, on the CPU or on a card. Their arrays cross to the device here."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.batch import Batch, WarmUpBatch, first_rows
from stream_ad.learners.component import BatchVerdict, Component, require_finite
from stream_ad.learners.maths.tensors import pick

MOST_SLAB_LENGTHS = 4  # different numbers of rows that a batch's assets may have before they are cut to powers of two


class ScaledRows(NamedTuple):
    """Consecutive rows of some assets, centred and scaled to about unit variance. Every value is finite."""

    values: Tensor  # [asset, row, sensor]; a missing value holds an estimate from the other sensors
    doubt: Tensor  # [asset, row, sensor]: the standard deviation of that estimate; 0 where the value was read
    gaps: bool = True  # false promises that no value is missing, here or in the four rows before


class Verdict(NamedTuple):
    """What a learner makes of `ScaledRows`."""

    statistics: Tensor  # [asset, row, statistic]: raw scores, about χ² when healthy; each is given its own limit
    shares: Tensor  # [asset, row, sensor]: responsibility, never negative, on any scale
    expected: Tensor  # [asset, row, sensor]: in the units of the rows
    memory: dict[str, Tensor]  # what the next rows' scores need of these: new values of attributes, by name


class Slab(NamedTuple):
    """The size of a block of equally many rows of some assets, which torch can score in one call."""

    assets: int
    rows: int
    gaps: bool  # as in `ScaledRows`


class TorchComponent(Component):
    """A component whose three steps are written for `[asset, row, sensor]` tensors."""

    @abstractmethod
    def fit_tensors(self, slots: Tensor, rows: ScaledRows, origin: Tensor) -> Tensor:
        """Learn warm-ups in cleared slots, and return their `[asset, row, statistic]` as if they had not been learnt.

        `rows.values + origin[:, None]` are the scaled values without centring, as if all were of the first mode.
        """

    @abstractmethod
    def score_tensors(self, slots: Tensor, rows: ScaledRows) -> Verdict:
        """Judge the rows that follow those last remembered. Changes nothing."""

    @abstractmethod
    def learn_tensors(self, slots: Tensor, rows: ScaledRows, trusted: Tensor) -> None:
        """Learn the `[asset, row]` that are trusted."""

    @torch.no_grad()
    def fit(self, batch: WarmUpBatch) -> Floats:
        slots = batch.asset_slots()
        rows = self._scaled_rows(batch, gaps=True)
        statistics = self.fit_tensors(self._on_device(slots), rows, self._on_device(batch.origin[slots]))
        return statistics.expand(*rows.values.shape[:2], self.statistics).flatten(0, 1).cpu().numpy()

    @torch.no_grad()
    def score(self, batch: Batch) -> BatchVerdict:
        """The rows cross to the device in one array, and the results come back in one."""
        slabs, order = _cut_into_slabs(batch.slots, near_a_gap=batch.rows_since_missing <= self.looks_back)
        packed = np.concatenate([batch.slots[:, None], batch.scaled, batch.imputed_std], axis=1, dtype=np.float32)
        forgotten: list[tuple[Tensor, dict[str, Tensor]]] = []
        try:
            in_slab_order = self.score_slabs(self._on_device(packed[order]), slabs, forgotten).cpu().numpy()
            results = in_slab_order[order.argsort()]
            first_expected = self.statistics + batch.scaled.shape[1]
            statistics, shares, expected = np.split(results, [self.statistics, first_expected], axis=1)
            verdict = BatchVerdict(statistics, shares, expected)
            require_finite(verdict, batch)
        except BaseException:
            for slots, memory in reversed(forgotten):
                self.remember(slots, memory)
            raise
        return verdict

    @torch.no_grad()
    def learn(self, batch: Batch, trusted: Flags) -> None:
        rows = self._scaled_rows(batch, gaps=bool(batch.imputed_std.any()))
        self.learn_tensors(self._on_device(batch.asset_slots()), rows, self._on_device(batch.by_asset(trusted)))

    def score_slabs(
        self, packed: Tensor, slabs: list[Slab], forgotten: list[tuple[Tensor, dict[str, Tensor]]]
    ) -> Tensor:
        """All that scoring does on the device. Without gaps it never waits for a result.

        A line of `packed` is a row's slot, scaled values and `imputed_std`. A line of the result is its statistics,
        shares and expected values. The memory that each slab replaces is added to `forgotten`, with its slots.
        """
        sensors = packed.shape[1] // 2
        results = []
        for slab, lines in zip(
            slabs, packed.split_with_sizes([each.assets * each.rows for each in slabs]), strict=True
        ):
            block = lines.view(slab.assets, slab.rows, -1)
            slot_column, values, imputed_std = block.split_with_sizes([1, sensors, sensors], dim=-1)
            slots = slot_column[:, 0, 0].long()
            verdict = self.score_tensors(slots, ScaledRows(values, imputed_std, slab.gaps))
            side_by_side = torch.cat([verdict.statistics, verdict.shares, verdict.expected], dim=-1)
            results.append(side_by_side.float().view(len(lines), self.statistics + 2 * sensors))
            forgotten.append((slots, {name: pick(self._memory(name), slots) for name in verdict.memory}))
            self.remember(slots, verdict.memory)
        return torch.cat(results)

    def remember(self, slots: Tensor, memory: dict[str, Tensor]) -> None:
        """Keep what a verdict says that the next rows' scores need."""
        for name, value in memory.items():
            self._memory(name).index_copy_(0, slots, value)

    def _memory(self, name: str) -> Tensor:
        """The array that a key of `Verdict.memory` names."""
        array: Tensor = getattr(self, name)
        return array

    def _scaled_rows(self, batch: Batch, gaps: bool) -> ScaledRows:
        values = self._on_device(batch.by_asset(batch.scaled))
        imputed_std = self._on_device(batch.by_asset(batch.imputed_std))
        return ScaledRows(values, imputed_std, gaps)

    def _on_device(self, array: NDArray[Any]) -> Tensor:
        """A copy, since torch has no read-only tensors."""
        return torch.from_numpy(array.copy()).to(self.shape.device)


def _cut_into_slabs(slots: Integers, near_a_gap: Flags) -> tuple[list[Slab], Integers]:
    """The slabs that cover a batch, and its rows in the order of those slabs."""
    slabs, order = [], []
    for places, gaps in _blocks(slots, near_a_gap):
        slabs.append(Slab(len(places), places.shape[1], gaps))
        order.append(places.ravel())
    return slabs, np.concatenate(order)


def _blocks(slots: Integers, near_a_gap: Flags) -> Iterator[tuple[Integers, bool]]:
    """The `[asset, row]` places of each slab, and whether its assets have gaps. An asset's rows come in order."""
    starts = first_rows(slots)
    counts = np.diff(starts, append=len(slots))
    has_gaps = np.logical_or.reduceat(near_a_gap, starts)
    while len(starts):
        lengths = counts if len(np.unique(counts)) <= MOST_SLAB_LENGTHS else 2 ** np.log2(counts).astype(np.int64)
        for length in np.unique(lengths).tolist():
            for gaps in (False, True):
                members = (lengths == length) & (has_gaps == gaps)
                if members.any():
                    yield starts[members, None] + np.arange(length), gaps
        unfinished = counts > lengths
        starts = (starts + lengths)[unfinished]
        counts = (counts - lengths)[unfinished]
        has_gaps = has_gaps[unfinished]
