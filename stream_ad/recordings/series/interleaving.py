"""Judges whether some columns tell apart series that run side by side, or only describe the rows of one series.

A mode or a batch holds for a while, and the rows around a change keep their pace and go on from each other's values.
Series share their times, or take turns while each keeps a pace and values of its own.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_ad.recordings.series.candidates import Kind
from stream_ad.recordings.series.set_backs import repeats_earlier_times

HALF = 0.5
MOST = 0.8
FEWEST_TURNS = 4
FEWEST_STEPS = 3  # that show a pace. A text that happens to come twice has one step, which is always its usual one
LEFT_OVER = 0.1  # the share of repeated times, or of steps back, that a separating column may leave unexplained
PACE_TOLERANCE = 0.25  # of a series' usual step
PACED_SHARE = 0.7
UNEVEN = 0.4  # the steps' mean distance from their mean, over that mean. Steps at random times have 0.74
APART = 2.5  # how much further the values of two series lie apart than those within one. Noise has 1

Codes = NDArray[np.uint64]


class Rows(NamedTuple):
    """Some rows of a table, by known series and then by time."""

    known: Codes  # [row]: its series, as far as that is known
    times_ms: NDArray[np.int64]  # [row]
    lines: NDArray[np.float64]  # [row]: its line in the file
    values: NDArray[np.float64]  # [row, some columns of measurements]


class _TimeSteps(NamedTuple):
    """Pairs of rows that follow each other in time. Arrays are [step], and hold row numbers."""

    earlier: NDArray[np.intp]
    later: NDArray[np.intp]

    @staticmethod
    def within(groups: Codes) -> "_TimeSteps":
        order = np.argsort(groups, kind="stable")
        return _TimeSteps(order[:-1], order[1:]).where(np.diff(groups[order]) == 0)

    def where(self, is_kept: NDArray[np.bool_]) -> "_TimeSteps":
        return _TimeSteps(self.earlier[is_kept], self.later[is_kept])

    def across(self, cells: NDArray[Any]) -> NDArray[Any]:
        """By how much each step changes `cells`, which are [row]."""
        with np.errstate(invalid="ignore", over="ignore"):
            change: NDArray[Any] = cells[self.later] - cells[self.earlier]
        return change


class Split:
    """What becomes of some rows if their known series are split into `parts`, which has a code for each row."""

    def __init__(self, rows: Rows, parts: Codes) -> None:
        is_kept = _overlapping(rows, parts)
        self._rows = Rows(rows.known[is_kept], rows.times_ms[is_kept], rows.lines[is_kept], rows.values[is_kept])
        self._parts = parts[is_kept]
        self._merged = _TimeSteps.within(self._rows.known)  # as the rows would be read without the split
        self._own = _TimeSteps.within(self._parts)
        self._turns = self._merged.where(self._merged.across(self._parts) != 0)  # from one part to another
        self._merged_ms = self._merged.across(self._rows.times_ms)
        self._own_ms = self._own.across(self._rows.times_ms)

    def separates_series(self, kind: Kind, may_be_unpaced: bool) -> bool:
        """Whether the evidence is enough for columns of this kind.

        `may_be_unpaced` allows for series that share no times and keep no pace, such as tags that report changes.
        """
        if not len(self._turns.later):
            return False
        if kind == Kind.NAME:
            return self._shared_times >= HALF or (len(self._turns.later) > 1 and self._near_a_turn >= HALF)
        if self._are_copies or self._is_one_episode:
            return False
        explains_repeats = self._shared_times >= HALF and not self._are_coarse and self._near_a_turn >= MOST
        if kind == Kind.LABEL:
            return explains_repeats and self._has_most_times and (self._values_differ or self._restores_order)
        if explains_repeats and (self._has_most_times or self._keeps_pace or self._values_differ):
            return True
        if self._are_coarse and kind == Kind.TEXT and self._shared_times >= MOST and self._restores_order:
            return self._values_differ
        if len(self._turns.later) < FEWEST_TURNS or self._near_a_turn < MOST:
            return False
        is_out_of_step = self._is_uneven or self._restores_order
        if self._keeps_pace:
            return is_out_of_step or (kind != Kind.NUMBER and self._values_differ)
        if not may_be_unpaced or kind == Kind.NUMBER:
            return False
        return (is_out_of_step and self._values_differ) or (self._is_uneven and self._restores_order)

    @property
    def parts_clash(self) -> bool:
        """Whether the parts have plainly different values at the same times."""
        return self._shared_times >= HALF and self._values_differ

    @cached_property
    def _values_differ(self) -> bool:
        """Whether a third of the measurements leap from part to part, compared with their steps within a part."""
        between = _mean_size(self._turns.across(self._rows.values))
        within = _mean_size(self._own.across(self._rows.values))
        moves = between + within > 0
        return bool(moves.any() and 3 * (between > APART * within).sum() >= moves.sum())

    @cached_property
    def _is_near_a_turn(self) -> NDArray[np.bool_]:
        """[row]: whether a row of another part is within two rows of it."""
        at_turn = np.zeros(len(self._parts), bool)
        at_turn[self._turns.earlier] = at_turn[self._turns.later] = True
        return at_turn | np.roll(at_turn, 1) | np.roll(at_turn, -1)

    @cached_property
    def _is_minor(self) -> NDArray[np.bool_]:
        """[row]: whether it is outside the main part of its known series, which has the most rows near the others."""
        frame = pl.DataFrame({"known": self._rows.known, "part": self._parts, "near": self._is_near_a_turn})
        frame = frame.with_columns(size=pl.col("near").sum().over("part") + pl.len().over("part") / len(frame))
        main = pl.col("part").get(pl.col("size").arg_max()).over("known")
        return frame.select(pl.col("part") != main).to_series().to_numpy()

    @cached_property
    def _shared_times(self) -> float:
        """The share of the minor parts' times that are also those of another part."""
        shared = (self._merged_ms == 0).sum() - (self._own_ms == 0).sum()
        minor_times = self._is_minor.sum() - self._is_minor[self._own.later[self._own_ms == 0]].sum()
        return float(shared / minor_times)

    @cached_property
    def _are_coarse(self) -> bool:
        """Whether the parts themselves have different rows at one time, as with fast rows stamped to the minute."""
        clashes = self._differ(self._own.where(self._own_ms == 0)).sum()
        return bool(clashes > LEFT_OVER * (self._merged_ms == 0).sum())

    @property
    def _near_a_turn(self) -> float:
        """The share of the minor parts' rows that are near a row of another part."""
        return float(self._is_near_a_turn[self._is_minor].mean())

    @cached_property
    def _has_most_times(self) -> bool:
        """Whether the minor parts mostly go on at the very next time, which random labels and comments do not."""
        time_numbers = np.append(0, np.cumsum(np.diff(self._rows.times_ms) != 0))
        goes_on = (self._own.across(time_numbers) <= 1) & self._is_minor[self._own.later]
        return bool(2 * goes_on.sum() >= self._is_minor.sum())

    @property
    def _is_one_episode(self) -> bool:
        """Whether a part only comes and goes once, as a fault does. With coarse stamps it shares its first time."""
        return len(self._turns.later) <= 2 and len(self._parts) > FEWEST_TURNS

    @property
    def _are_copies(self) -> bool:
        """Whether the parts have the same values at the same times, as exports that overlap do."""
        at_one_time = self._turns.where(self._turns.across(self._rows.times_ms) == 0)
        compared = int(np.isfinite(at_one_time.across(self._rows.values)).any(axis=1).sum())
        differing = int(self._differ(at_one_time).sum())
        return self._shared_times >= HALF and differing < LEFT_OVER * compared

    @cached_property
    def _keeps_pace(self) -> bool:
        """Whether each part takes its usual step even where others come between. A label would leave a hole there."""
        rows_on = self._own.later - self._own.earlier
        is_mostly_repeats = 2 * (self._own_ms == 0).sum() >= len(self._own_ms)
        frame = pl.DataFrame(
            {"part": self._parts[self._own.later], "step": rows_on if is_mostly_repeats else self._own_ms}
        )
        usual = pl.when(pl.len() >= FEWEST_STEPS).then(pl.col("step").median()).over("part")
        ratios = frame.select(pl.col("step") / usual).to_series().to_numpy()
        is_usual = np.abs(ratios[rows_on > 1] - 1) <= PACE_TOLERANCE
        return len(is_usual) >= FEWEST_TURNS and bool(is_usual.mean() >= PACED_SHARE)

    @property
    def _is_uneven(self) -> bool:
        """Whether the rows, taken as one series, have no steady pace. Gaps in all parts do not count."""
        own_ms = self._own_ms[self._own_ms > 0]
        if not len(own_ms):
            return False
        steps_ms = self._merged_ms[(self._merged_ms > 0) & (self._merged_ms <= 1.5 * np.median(own_ms))]
        return len(steps_ms) > 0 and bool(np.abs(steps_ms - steps_ms.mean()).mean() > UNEVEN * steps_ms.mean())

    @property
    def _restores_order(self) -> bool:
        """Whether the file's times start again, but not within a part."""
        merged, own = (_against_the_file(steps.across(self._rows.lines)) for steps in (self._merged, self._own))
        return merged >= FEWEST_TURNS and own <= LEFT_OVER * merged

    def _differ(self, steps: _TimeSteps) -> NDArray[np.bool_]:
        """[step]: whether some measurement that both rows have differs."""
        differs: NDArray[np.bool_] = (np.abs(steps.across(self._rows.values)) > 0).any(axis=1)
        return differs


def _overlapping(rows: Rows, parts: Codes) -> NDArray[np.bool_]:
    """[row]: whether it lies between the second start and the last end but one among its known series' parts.

    Rows that only repeat earlier times do not count.
    """
    frame = pl.DataFrame({"known": rows.known, "part": parts, "time": rows.times_ms, "line": rows.lines})
    is_first_pass = ~repeats_earlier_times(frame)
    spans = (
        frame.filter(is_first_pass).group_by("part").agg(pl.first("known"), start=pl.min("time"), end=pl.max("time"))
    )
    spans = spans.filter(pl.len().over("known") > 1)
    bounds = spans.group_by("known").agg(pl.col("start").bottom_k(2).max(), pl.col("end").top_k(2).min())
    frame = frame.join(bounds, on="known", how="left", maintain_order="left")
    is_between = frame.select(pl.col("time").is_between("start", "end").fill_null(False)).to_series()
    return np.asarray(is_between.to_numpy() & is_first_pass)


def _mean_size(changes: NDArray[np.float64]) -> NDArray[np.float64]:
    """[column]: the mean size of the changes that are known, or NaN if none is."""
    is_known = np.isfinite(changes)
    with np.errstate(invalid="ignore", over="ignore"):
        means: NDArray[np.float64] = np.abs(changes).sum(axis=0, where=is_known) / is_known.sum(axis=0)
    return means


def _against_the_file(line_steps: NDArray[np.float64]) -> int:
    """How many steps in time go against the order of the file, whether that is oldest or newest first."""
    return int(min((line_steps < 0).sum(), (line_steps > 0).sum()))
