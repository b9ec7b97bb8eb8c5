"""From what became of a batch's rows to the `Scores` that the Monitor returns."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.learners.batch import IN_TRANSIT
from stream_ad.learners.catalogue import column_of
from stream_ad.monitoring.assets import AssetRegistry
from stream_ad.monitoring.cohorts.watching import RowResults
from stream_ad.monitoring.dispatch import Dispatched
from stream_ad.monitoring.input.described_sensors import DescribedSensors
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection
from stream_ad.results import Scores, Status

ALWAYS_RANKED, MOST_RANKED = 3, 5  # responsible sensors on a row
FAIR_SHARE = 0.1  # that a sensor must hold to be ranked beyond the first three

_WATCHING, _UNSCORED, _ADOPTING = Status.watching.value, Status.unscored.value, Status.adopting.value
_NO_VALUES, _SETTLING, _OFF = Status.no_values.value, Status.settling.value, Status.off.value


class ScoreColumns(NamedTuple):
    """The arrays of `Scores` that the Monitor works out, for all rows of a batch."""

    status: NDArray[np.uint8]
    progress: NDArray[np.float32]
    mode: NDArray[np.int8]
    learners: NDArray[np.float32]
    score: NDArray[np.float32]
    alarm: Flags
    change: Flags
    shares: NDArray[np.float32]
    ranking: NDArray[np.int16]
    actual: NDArray[np.float64]
    expected: NDArray[np.float64]


def tabulate(assets: AssetRegistry, batch: RowBatch, selection: RowSelection, done: Dispatched) -> ScoreColumns:
    """Put each row's results in its place, and in its asset's own columns."""
    rows = len(batch.owner)
    learner_names = _learner_names(assets, batch)
    table = ScoreColumns(
        status=selection.status.astype(np.uint8),  # a selected row stays `warming_up` unless a step has it
        progress=np.ones(rows, np.float32),
        mode=np.zeros(rows, np.int8),
        learners=np.full((rows, len(learner_names)), np.nan, np.float32),
        score=np.full(rows, np.nan, np.float32),
        alarm=np.zeros(rows, bool),
        change=np.zeros(rows, bool),
        shares=np.full(batch.values.shape, np.nan, np.float32),
        ranking=np.full((rows, MOST_RANKED), -1, np.int16),
        actual=batch.values.astype(np.float64),
        expected=np.full(batch.values.shape, np.nan),
    )
    for step in done.steps:
        if len(step.adopting):
            table.status[step.results.rows[step.adopting]] = _ADOPTING
            table.progress[step.results.rows[step.gathered]] = step.adopted_share
        _enter(step.results, _learner_columns(step.learner_names, learner_names), selection.values, table)
    for gathered, progress in done.progress:
        table.progress[gathered] = progress
    if done.alarm_before is not None:
        return table._replace(alarm=_carried_forward(table.alarm, batch, selection, done.alarm_before))
    return table


def split_by_width(
    assets: AssetRegistry, described: DescribedSensors, batch: RowBatch, table: ScoreColumns
) -> Iterator[Scores]:
    """One `Scores` for each number of sensors in a batch."""
    names = assets.names[batch.asset_ids].tolist()
    sensors = assets.sensors[batch.asset_ids].tolist()
    widths = assets.widths[batch.asset_ids]
    learner_names = _learner_names(assets, batch)
    [last_of_a_width] = (widths[:-1] != widths[1:]).nonzero()
    for first, end in pairwise([0, *(last_of_a_width + 1).tolist(), len(names)]):
        rows = slice(batch.bounds[first], batch.bounds[end])
        own = rows, slice(len(sensors[first]))
        yield Scores(
            assets=names[first:end],
            sensors=sensors[first:end],
            learner_names=learner_names,
            owner=np.subtract(batch.owner[rows], first, dtype=np.intp),
            source=np.asarray(batch.source[rows], np.intp),
            times_ms=np.asarray(batch.times_ms[rows], np.int64),
            status=table.status[rows],
            progress=table.progress[rows],
            mode=table.mode[rows],
            learners=table.learners[rows],
            score=table.score[rows],
            alarm=table.alarm[rows],
            change=table.change[rows],
            shares=table.shares[own],
            ranking=table.ranking[own],
            actual=table.actual[own],
            expected=table.expected[own],
            described=described.by_asset(assets, batch.asset_ids[first:end]),
        )


def _learner_names(assets: AssetRegistry, batch: RowBatch) -> tuple[str, ...]:
    """The learners' columns, which are the same for all assets of a batch."""
    names: tuple[str, ...] = assets.learner_columns[batch.asset_ids[0]]
    return names


@lru_cache(maxsize=256)
def _learner_columns(learners: tuple[str, ...], columns: tuple[str, ...]) -> Integers:
    """The column of each of a model's learners; -1 for a former model's that the present settings lack."""
    return np.array([columns.index(name) if name in columns else -1 for name in map(column_of, learners)])


def _carried_forward(alarm: Flags, batch: RowBatch, selection: RowSelection, alarm_before: Flags) -> Flags:
    """The alarm column, where each row that was not selected shows the condition as it stood."""
    last_selected = np.full(len(alarm), -1)
    last_selected[selection.rows] = selection.rows
    last_selected = np.maximum.accumulate(last_selected)
    of_the_same_asset = last_selected >= batch.bounds[batch.owner]
    return np.where(of_the_same_asset, alarm[last_selected], alarm_before[batch.owner])


@compiled
def _enter(results: RowResults, learner_columns: Integers, selected_values: Floats, table: ScoreColumns) -> None:
    """Copy one step's results into the table."""
    top_shares = np.empty(MOST_RANKED, np.float32)
    for place, row in enumerate(results.rows):
        sensors = 0  # before the padding
        had_values = False
        for sensor in range(results.columns.shape[1]):
            column = results.columns[place, sensor]
            if column < 0:
                break
            sensors += 1
            if not np.isnan(selected_values[row, column]):
                table.actual[row, column] = results.actual[place, sensor]
                had_values = True
        table.alarm[row] = results.alarm[place]
        adopting = table.status[row] == _ADOPTING
        if adopting and np.isnan(results.score[place]):
            continue
        table.change[row] = results.change[place]
        mode = results.modes[place]
        if table.status[row] == _OFF:
            continue
        if mode < 0:
            settling = table.status[row] == _SETTLING or (had_values and mode == IN_TRANSIT)
            table.status[row] = _SETTLING if settling else _NO_VALUES
            continue
        if np.isnan(results.score[place]):
            table.status[row] = _UNSCORED
            continue

        table.status[row] = _ADOPTING if adopting else _WATCHING
        table.mode[row] = mode + 1
        table.score[row] = results.score[place]
        for learner, column in enumerate(learner_columns):
            if column >= 0:
                table.learners[row, column] = np.fmax(table.learners[row, column], results.learners[place, learner])
        for column in range(table.shares.shape[1]):
            table.shares[row, column] = 0
        for rank in range(MOST_RANKED):
            top_shares[rank] = 0  # so a missing or ignored sensor, which has no share, is never named
        for sensor in range(sensors):
            column = results.columns[place, sensor]
            table.shares[row, column] = results.shares[place, sensor]
            table.expected[row, column] = results.expected[place, sensor]
            _rank(results.shares[place, sensor], column, top_shares, table.ranking, row)
        for rank in range(ALWAYS_RANKED, MOST_RANKED):
            if top_shares[rank] < FAIR_SHARE:
                table.ranking[row, rank] = -1


@inlined
def _rank(share: float, column: int, top_shares: Floats, ranking: Integers, row: int) -> None:
    """Insert a sensor among the row's largest shares so far, if it belongs there."""
    rank = MOST_RANKED - 1
    if share > top_shares[rank]:
        while rank and share > top_shares[rank - 1]:
            top_shares[rank] = top_shares[rank - 1]
            ranking[row, rank] = ranking[row, rank - 1]
            rank -= 1
        top_shares[rank] = share
        ranking[row, rank] = column
