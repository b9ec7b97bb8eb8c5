"""The rows of one call that belong to assets of the same settings and similar width, with room for their results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_ad.alarms.findings import Finding
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.catalogue import column_names
from stream_ad.learners.compiled import compiled
from stream_ad.monitoring.model import Assessment
from stream_ad.results import Scores, Status
from stream_ad.settings.monitor import MonitorSettings

RANKED = 5  # responsible sensors on a row: three always, and more if they hold a fair share
FAIR_SHARE = 0.1

_WATCHING, _NO_VALUES, _SETTLING = Status.watching.value, Status.no_values.value, Status.settling.value


@dataclass
class Sheet:
    """Rows are grouped by asset, the narrowest first, and in log order within it."""

    numbers: Integers  # [asset]
    bounds: Integers  # where each asset's rows begin, and where the last one's end
    widths: Integers  # [asset]: its sensors; any further columns hold NaN
    settings: MonitorSettings
    owner: Integers  # [row]: index into `numbers`
    source: Integers  # [row]
    times_ms: Integers  # [row]
    clock_ms: Integers  # [row]: when it arrived, or else its own time
    live: bool  # the log has a clock
    window: Integers  # [row]: which window of the readings it came in
    history: Flags  # [row]
    actual: Floats  # [row, sensor]
    findings: list[tuple[int, Finding]] = field(default_factory=list)  # by row
    switches: dict[int, bool] = field(default_factory=dict)  # by row: the asset stops, or has settled after a start
    heard: Integers = field(init=False)  # the rows that are not set aside, and have a value
    heard_bounds: Integers = field(init=False)

    def __post_init__(self) -> None:
        rows = len(self.owner)
        self.learner_names = column_names(self.settings)
        self.ignored = np.zeros((len(self.numbers), self.actual.shape[1]), bool)  # [asset, sensor]: by an operator
        self.usable = self.actual.copy()  # without those
        self.status, self.mode = np.zeros(rows, np.uint8), np.zeros(rows, np.int8)
        self.progress = np.ones(rows, np.float32)
        self.learners = np.full((rows, len(self.learner_names)), np.nan, np.float32)
        self.score = np.full(rows, np.nan, np.float32)
        self.alarm, self.change = np.zeros(rows, bool), np.zeros(rows, bool)
        self.shares, self.ranking = (
            np.full(self.actual.shape, np.nan, np.float32),
            np.full((rows, RANKED), -1, np.int16),
        )
        self.expected = np.full(self.actual.shape, np.nan)

    def enqueue(self, rows: Integers) -> None:
        """These rows are to be scored, or gathered in a warm-up."""
        self.queue = rows
        self.queue_bounds = self.bounds if len(rows) == len(self.owner) else rows.searchsorted(self.bounds)

    def read(self, rows: Integers, seats: Integers, columns: Integers) -> Floats:
        """The usable values in each row's `[slot, sensor]` columns."""
        values = np.empty((len(rows), columns.shape[1]))
        _read(rows, seats, columns, self.usable, values)
        return values

    def write(
        self, rows: Integers, seats: Integers, columns: Integers, names: tuple[str, ...],
        actual: Floats, found: Assessment, alarm: Flags, change: Flags,
    ) -> None:  # fmt: skip
        _write(
            rows, seats, columns, _places(names, self.learner_names),
            actual, found.learners, found.score, found.mode, found.shares, found.expected,
            self.status, self.mode, self.learners, self.score,
            self.usable, self.actual, self.shares, self.ranking, self.expected,
        )  # fmt: skip
        self.alarm[rows], self.change[rows] = alarm, change

    def withdraw(self, rows: Integers, status: Status, progress: Floats) -> None:
        self.status[rows], self.progress[rows], self.change[rows] = status, progress, False
        self.score[rows] = self.learners[rows] = self.shares[rows] = self.expected[rows] = np.nan
        self.mode[rows], self.ranking[rows] = 0, -1

    def scores(self, assets: NDArray[Any], sensors: NDArray[Any]) -> Iterator[Scores]:
        """One for each width, given the assets' names and sensors."""
        [narrower] = (self.widths[:-1] != self.widths[1:]).nonzero()
        for first, end in pairwise([0, *(narrower + 1).tolist(), len(assets)]):
            rows, width = slice(self.bounds[first], self.bounds[end]), self.widths[first]
            yield Scores(
                assets=assets[first:end].tolist(),
                sensors=sensors[first:end].tolist(),
                learner_names=self.learner_names,
                owner=np.subtract(self.owner[rows], first, dtype=np.intp),
                source=np.asarray(self.source[rows], np.intp),
                times_ms=np.asarray(self.times_ms[rows], np.int64),
                status=self.status[rows],
                progress=self.progress[rows],
                mode=self.mode[rows],
                learners=self.learners[rows],
                score=self.score[rows],
                alarm=self.alarm[rows],
                change=self.change[rows],
                shares=self.shares[rows, :width],
                ranking=self.ranking[rows, :width],
                actual=np.asarray(self.actual[rows, :width], np.float64),
                expected=self.expected[rows, :width],
            )


@lru_cache(maxsize=256)
def _places(names: Sequence[str], columns: Sequence[str]) -> Integers:
    """-1 for a former model's learner that the present settings lack."""
    return np.array([columns.index(name) if name in columns else -1 for name in names])


@compiled
def _read(rows: Integers, seats: Integers, columns: Integers, usable: Floats, values: Floats) -> None:
    for place in range(len(rows)):
        for sensor in range(columns.shape[1]):
            values[place, sensor] = usable[rows[place], columns[seats[place], sensor]]


@compiled
def _write(
    rows: Integers, seats: Integers, columns: Integers,
    places: Integers, its_actual: Floats, its_learners: Floats, its_score: Floats, its_mode: Integers,
    its_shares: Floats, its_expected: Floats,
    status: Integers, mode: Integers, learners: Floats, score: Floats,
    usable: Floats, actual: Floats, shares: Floats, ranking: Integers, expected: Floats,
) -> None:  # fmt: skip
    best = np.empty(RANKED, np.float32)
    for place in range(len(rows)):
        row, slot, read = rows[place], seats[place], False
        for sensor in range(columns.shape[1]):
            if not np.isnan(usable[row, columns[slot, sensor]]):
                actual[row, columns[slot, sensor]], read = its_actual[place, sensor], True
        if its_mode[place] < 0:
            status[row] = _SETTLING if status[row] == _SETTLING or (read and its_mode[place] < -1) else _NO_VALUES
            continue
        status[row], mode[row], score[row] = _WATCHING, its_mode[place] + 1, its_score[place]
        for learner in range(len(places)):
            if places[learner] >= 0:
                learners[row, places[learner]] = its_learners[place, learner]
        for column in range(shares.shape[1]):
            shares[row, column] = 0
        for rank in range(RANKED):
            best[rank] = -1
        for sensor in range(columns.shape[1]):
            column, share, rank = columns[slot, sensor], its_shares[place, sensor], RANKED - 1
            shares[row, column], expected[row, column] = share, its_expected[place, sensor]
            if share > max(best[rank], 0):  # a missing or ignored sensor has no share, and is never named
                while rank and share > best[rank - 1]:
                    best[rank], ranking[row, rank] = best[rank - 1], ranking[row, rank - 1]
                    rank -= 1
                best[rank], ranking[row, rank] = share, column
        for rank in range(3, RANKED):
            if best[rank] < FAIR_SHARE:
                ranking[row, rank] = -1
