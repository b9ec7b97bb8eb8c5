"""Calls a component so that its failure costs the other assets, and the other components, nothing.

Its changes are undone, and the batch is taken in halves, as it is when a card runs out of memory, until the row or the
asset that it fails on is alone.
"""

from collections.abc import Callable

import numpy as np
import torch

from stream_ad.arrays import Integers
from stream_ad.learners.batch import Batch
from stream_ad.learners.component import BatchVerdict, require_finite
from stream_ad.monitoring.scoring.failures import FailureLog, Failures
from stream_ad.monitoring.scoring.members import EnsembleMember
from stream_ad.state.parts import undoing

Rows = Integers | slice


class Containment:
    """Makes the calls, and keeps the record of those that fail."""

    def __init__(self, failures: Failures, log: FailureLog) -> None:
        self._failures = failures
        self._log = log

    def try_to_score(self, member: EnsembleMember, batch: Batch) -> BatchVerdict | None:
        """A component's verdict, with NaN statistics on rows that it declines; or None, and nothing has changed."""
        component = member.component
        try:
            if member.built_in:
                return component.score(batch)
            with undoing([component], batch.asset_slots()):
                return _checked(component.score(batch), batch, component.statistics)
        except Exception as error:
            self._note_error(member, "score", error, alone=len(batch) == 1)
        return None

    def score_what_it_can(self, member: EnsembleMember, batch: Batch) -> BatchVerdict:
        """A verdict whose statistics are also NaN on the rows that the component fails on, or is not asked about."""
        shown = batch.rows_without_values <= member.component.looks_back
        statistics = np.zeros((len(batch), member.component.statistics), np.float32)
        statistics[shown] = np.nan
        shares = np.zeros(batch.scaled.shape, np.float32)
        expected = np.full(batch.scaled.shape, np.nan, np.float32)
        judged = np.ones(len(batch), bool)

        def score(rows: Integers) -> None:
            rows = rows[self._failures.rows_to_ask(member.place, batch.slots[rows])]
            if not len(rows):
                return
            if verdict := self.try_to_score(member, batch.only(rows)):
                statistics[rows], shares[rows], expected[rows] = verdict.statistics, verdict.shares, verdict.expected
                judged[rows] = True if verdict.judged is None else verdict.judged
                self._failures.strikes[batch.slots[rows], member.place] = 0
            elif len(rows) == 1:
                self._failures.strike(member.place, batch.slots[rows[0]])
            else:
                for half in np.array_split(rows, 2):
                    score(half)

        score(np.flatnonzero(shown))
        return BatchVerdict(statistics, shares, expected, judged)

    def for_each_asset(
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
            if len(assets) == 1:
                return [int(slots[assets[0]])]
            halves = np.array_split(assets, 2)  # only out here is the failed call's memory free again
            return [slot for half in halves for slot in attempt(half)]

        fitted = np.flatnonzero(~self._failures.unfitted[slots, member.place])
        return attempt(fitted) if len(fitted) else []

    def _note_error(self, member: EnsembleMember, step: str, error: Exception, alone: bool) -> None:
        """Running out of memory is no failure while the batch can be halved. After that it is ours, or a plug-in's."""
        out_of_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if out_of_memory and alone and member.built_in:
            raise error
        if alone or not out_of_memory:
            self._log.report(member.name, step, error)


def _checked(verdict: BatchVerdict, batch: Batch, statistics: int) -> BatchVerdict:
    """A copy of a plug-in's verdict in the types of our own. Raises if an array is misshapen or not finite."""
    shapes = (len(batch), statistics), batch.scaled.shape, batch.scaled.shape, (len(batch),)
    for name, array, shape in zip(BatchVerdict._fields, verdict, shapes, strict=True):
        found = np.asarray(array).shape
        if found != shape and not (name == "judged" and array is None):
            raise ValueError(f"the verdict's `{name}` has the shape {found}, and should have {shape}")
    require_finite(verdict, batch)
    own = BatchVerdict(
        statistics=np.array(verdict.statistics, np.float32),
        shares=np.array(verdict.shares, np.float32),
        expected=np.array(verdict.expected, np.float32),
        judged=None if verdict.judged is None else np.array(verdict.judged, bool),
    )
    if own.judged is not None:
        own.statistics[~own.judged] = own.expected[~own.judged] = np.nan
    return own
