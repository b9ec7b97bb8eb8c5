"""A cohort's components, asked one after another.

A component's failure costs the other assets, and the other components, nothing. Its changes are undone, and the batch
is taken in halves, as it is when a card runs out of memory, until the row or the asset that it fails on is alone.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.batch import Batch, WarmUpBatch
from stream_ad.learners.catalogue import Purpose, Recipe
from stream_ad.learners.component import BatchVerdict, NotFinite, Shape, require_finite
from stream_ad.monitoring.scoring.failures import FailureLog, Failures
from stream_ad.monitoring.scoring.members import EnsembleMember, Unbuilt, build_members
from stream_ad.state.parts import undoing

Rows = Integers | slice


class Verdicts(NamedTuple):
    """The verdicts of all components on a batch, side by side."""

    statistics: Floats  # [row, statistic]: NaN where the component did not judge the row
    shares: Floats  # [component, row, sensor]
    expected: Floats  # [component, row, sensor]: scaled
    declined: Flags  # [row, component]: it had nothing to say, as opposed to having failed


class Ensemble:
    """The learners come first among the components, in the order of `learner_names`."""

    def __init__(self, recipes: Sequence[Recipe], shape: Shape, log: FailureLog) -> None:
        self.members = build_members(recipes, shape, log)
        self.learner_names = tuple(member.name for member in self.members if member.purpose is Purpose.anomaly)
        self.statistic_counts = {member.name: member.component.statistics for member in self.members}
        self.owners = np.arange(len(self.members)).repeat([*self.statistic_counts.values()])  # of each statistic
        self.failures = Failures(len(self.members))
        self._log = log

    def score(self, batch: Batch) -> Verdicts:
        """Have every component judge the rows, and remember them."""
        verdicts = Verdicts(
            np.zeros((len(batch), len(self.owners)), np.float32),
            np.zeros((len(self.members), *batch.scaled.shape), np.float32),
            np.zeros((len(self.members), *batch.scaled.shape), np.float32),
            np.zeros((len(batch), len(self.members)), bool),
        )
        longest_blank_run = int(batch.rows_without_values.max())
        no_failures = not self.failures.any()
        for member in self.members:
            looks_back = member.component.looks_back
            usual_case = no_failures and longest_blank_run <= looks_back
            if not (usual_case and self._try_to_score(member, batch, slice(None), verdicts)):
                self._score_in_halves(member, batch, np.flatnonzero(batch.rows_without_values <= looks_back), verdicts)
        return verdicts

    def fit(self, batch: WarmUpBatch) -> Floats:
        """Have every component learn the warm-ups. Returns `[asset, row, statistic]` to set the limits by."""
        slots = batch.asset_slots()
        statistics = np.zeros((len(batch), len(self.owners)), np.float32)
        for member in self.members:

            def fit(rows: Rows, member: EnsembleMember = member) -> None:
                statistics[rows, member.columns] = member.component.fit(batch.only(rows))

            built = not isinstance(member.component, Unbuilt)
            failed = self._for_each_asset(member, "fit", batch, fit) if built else slots
            self.failures.unfitted[failed, member.place] = True

        by_asset = batch.by_asset(statistics)
        for slot, own, modes in zip(slots.tolist(), by_asset, batch.by_asset(batch.modes), strict=True):
            if (modes < 0).any() or not np.isfinite(own).all():
                for member in self.members:
                    own[:, member.columns] = self._with_stand_ins(member, slot, own[:, member.columns], modes >= 0)
        return by_asset

    def learn(self, batch: Batch, trusted: Flags) -> None:
        """Have every component learn the trusted rows."""
        slots = batch.asset_slots()
        for member in self.members:

            def learn(rows: Rows, member: EnsembleMember = member) -> None:
                member.component.learn(batch.only(rows), trusted[rows].copy())

            failed = self._for_each_asset(member, "learn", batch, learn)
            self.failures.cannot_learn[slots, member.place] = False
            self.failures.cannot_learn[failed, member.place] = True

    def adopt(self, batch: Batch) -> None:
        """Have every component take one asset's accepted rows as normal."""
        for member in self.members:

            def adopt(rows: Rows, member: EnsembleMember = member) -> None:
                member.component.adopt(batch)

            self.failures.cannot_learn[self._for_each_asset(member, "adopt", batch, adopt), member.place] = True

    def failed_rows(self, batch: Batch, verdicts: Verdicts) -> Flags | None:
        """`[row, component]`: where a component should have judged a row, and did not. None if that is nowhere."""
        unjudged = np.isnan(verdicts.statistics)
        if not np.count_nonzero(unjudged):
            return None
        by_component = np.logical_or.reduceat(unjudged, [member.columns.start for member in self.members], axis=1)
        failed: Flags = by_component & ~verdicts.declined & (batch.modes >= 0)[:, None]
        return failed

    def _score_in_halves(self, member: EnsembleMember, batch: Batch, rows: Integers, verdicts: Verdicts) -> None:
        """Score these rows in order, leaving NaN on those that the component fails on or is not asked about."""
        _withhold(member, rows, verdicts)
        rows = rows[self.failures.rows_to_ask(member.place, batch.slots[rows])]
        if not len(rows):
            return
        if self._try_to_score(member, batch.only(rows), rows, verdicts):
            self.failures.strikes[batch.slots[rows], member.place] = 0
        elif len(rows) == 1:
            self.failures.strike(member.place, batch.slots[rows[0]])
        else:
            for half in np.array_split(rows, 2):
                self._score_in_halves(member, batch, half, verdicts)

    def _try_to_score(self, member: EnsembleMember, batch: Batch, rows: Rows, verdicts: Verdicts) -> bool:
        """Enter a component's verdict on a batch at these `rows` of `verdicts`, or return false and change nothing."""
        component = member.component
        try:
            if member.built_in:
                _enter(member, component.score(batch), rows, verdicts)
            else:
                with undoing([component], batch.asset_slots()):
                    _enter(member, _checked(component.score(batch), batch, component.statistics), rows, verdicts)
        except Exception as error:
            self._note_error(member, "score", error, alone=len(batch) == 1)
            return False
        return True

    def _for_each_asset(
        self, member: EnsembleMember, step: str, batch: Batch, call: Callable[[Rows], None]
    ) -> list[int]:
        """Make a call on the rows of the assets that the component has models for. Returns the slots where it fails."""
        slots = batch.asset_slots()

        def rows_of(assets: Integers) -> Rows:
            return slice(None) if len(assets) == len(slots) else batch.by_asset(np.arange(len(batch)))[assets].ravel()

        def attempt(assets: Integers) -> list[int]:
            try:
                with undoing([member.component], slots[assets]):
                    call(rows_of(assets))
                return []
            except Exception as error:
                self._note_error(member, step, error, alone=len(assets) == 1)
            if len(assets) == 1:  # only here is the failed call's memory free again
                return [int(slots[assets[0]])]
            return [slot for half in np.array_split(assets, 2) for slot in attempt(half)]

        fitted = np.flatnonzero(~self.failures.unfitted[slots, member.place])
        return attempt(fitted) if len(fitted) else []

    def _note_error(self, member: EnsembleMember, step: str, error: Exception, alone: bool) -> None:
        """Running out of memory is no failure while the batch can be halved. After that it is ours, or a plug-in's."""
        out_of_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if out_of_memory and alone and member.built_in:
            raise error
        if alone or not out_of_memory:
            self._log.report(member.name, step, error)

    def _with_stand_ins(self, member: EnsembleMember, slot: int, statistics: Floats, has_values: Flags) -> Floats:
        """A warm-up's `[row, statistic]`, made up of only those rows that had values and were judged."""
        usable = np.isfinite(statistics).all(1) & has_values
        if (usable != has_values).any():
            self._log.report(member.name, "fit", NotFinite("it gave a statistic that is NaN or infinite"))
            self.failures.lapsed[slot, member.place] = True
            self.failures.unfitted[slot, member.place] |= not usable.any()
        return np.resize(statistics[usable], statistics.shape) if usable.any() else np.zeros_like(statistics)


def _checked(verdict: BatchVerdict, batch: Batch, statistics: int) -> BatchVerdict:
    """A plug-in's verdict, unless an array has the wrong shape or is not finite."""
    shapes = (len(batch), statistics), batch.scaled.shape, batch.scaled.shape, (len(batch),)
    for name, array, shape in zip(BatchVerdict._fields, verdict, shapes, strict=True):
        if array is not None and np.shape(array) != shape:
            raise ValueError(f"the verdict's `{name}` has the shape {np.shape(array)}, and should have {shape}")
    require_finite(verdict, batch)
    return verdict


def _enter(member: EnsembleMember, verdict: BatchVerdict, rows: Rows, verdicts: Verdicts) -> None:
    verdicts.statistics[rows, member.columns] = verdict.statistics
    verdicts.shares[member.place, rows] = verdict.shares
    verdicts.expected[member.place, rows] = verdict.expected
    if verdict.judged is not None:
        declined = np.arange(len(verdicts.declined))[rows][~verdict.judged]
        verdicts.declined[declined, member.place] = True
        _withhold(member, declined, verdicts)


def _withhold(member: EnsembleMember, rows: Integers, verdicts: Verdicts) -> None:
    """Give a component no say on these rows."""
    verdicts.statistics[rows, member.columns] = np.nan
    verdicts.shares[member.place, rows] = 0
    verdicts.expected[member.place, rows] = np.nan
