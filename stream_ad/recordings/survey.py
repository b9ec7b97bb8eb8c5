"""Finds what is wrong with one asset's rows: gaps, repeated times, constant sensors, codes for missing values."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.spool import Spool
from stream_ad.recordings.table import BATCH_CELLS
from stream_ad.texts import are_codes
from stream_ad.wording import counted, duration, instant, listed

GAP_PERIODS = 5  # a longer step between rows is a gap
ABSURD = 1e20  # no sensor truly reads more
LABEL_NAME = re.compile(
    r"anomal|label|attack|att.?flag|change.?point|outlier|fault|failure|ground.?truth|^(class|target|y|event)$",
    re.IGNORECASE,
)


class Survey:
    """Statistics of an asset's times and values. Creating it makes one pass over the rows."""

    def __init__(self, spool: Spool, sensors: Sequence[str], spread_repeated_times: bool) -> None:
        self.sensors = sensors
        self.rows = spool.rows
        self.repeated = 0  # rows at the time of the row before
        self.present = np.zeros(len(sensors), np.int64)  # [sensor]: its values that are not missing
        self.absurd = np.zeros(len(sensors), np.int64)  # [sensor]: its values beyond `ABSURD`
        self._spool = spool
        self._spread_repeated_times = spread_repeated_times
        self._only_integers = np.ones(len(sensors), bool)  # [sensor]
        self._lowest = _TwoLowest(len(sensors))
        self._negated_highest = _TwoLowest(len(sensors))
        self._step_counts: Counter[int] = Counter()  # by the step between rows, in ms
        self._longest_step_ms = (0, 0)  # its length and its start

        previous_ms = np.empty(0, np.int64)
        for chunk in spool.read(sensors, max(1, BATCH_CELLS // len(sensors))):
            self._add_times(np.concatenate([previous_ms, chunk.times_ms]))
            self._add_values(np.ascontiguousarray(chunk.values.T))
            previous_ms = chunk.times_ms[-1:]

    @property
    def period_ms(self) -> int | None:
        """The median step between distinct times, or `None` if all rows have one time."""
        if not self._step_counts:
            return None
        steps_ms = sorted(self._step_counts)
        cumulative = np.cumsum([self._step_counts[step_ms] for step_ms in steps_ms])
        return steps_ms[int(np.searchsorted(cumulative, cumulative[-1] / 2))]

    @property
    def ranges(self) -> list[tuple[float, float]]:
        """[sensor]: its lowest and highest value, not counting absurd ones."""
        return list(zip(self._lowest.first.tolist(), (-self._negated_highest.first).tolist(), strict=True))

    @property
    def label_like(self) -> list[str]:
        """Sensors that are named like a label and hold whole numbers only."""
        sensors = zip(self.sensors, self._only_integers, strict=True)
        return [name for name, only_integers in sensors if only_integers and LABEL_NAME.search(name)]

    @property
    def missing_value_codes(self) -> dict[float, list[str]]:
        """Likely codes for a missing value, such as -9999, with their sensors: whole extremes far from all else."""
        low, high = self._lowest, self._negated_highest
        inner_range = -high.second - low.second
        with np.errstate(invalid="ignore"):
            low_is_apart = (low.gap > 5 * inner_range) & (low.count > 1)
            high_is_apart = (high.gap > 5 * inner_range) & (high.count > 1)
            only_negative_value = (low.first < 0) & (low.second >= 0) & (low.gap > inner_range / 20)
        codes: dict[float, list[str]] = {}
        for extremes, is_apart in ((low.first, low_is_apart | only_negative_value), (-high.first, high_is_apart)):
            is_code = is_apart & (inner_range > 0) & (np.abs(extremes) >= 99) & (extremes == np.round(extremes))
            for code in extremes[is_code].tolist():
                codes[code] = [name for name, ends in zip(self.sensors, self.ranges, strict=True) if code in ends]
        return codes

    def warnings(self, codes: Mapping[float, Sequence[str]]) -> Iterator[str]:
        """The problems that spoil scores, each with its remedy. `codes` are those of `missing_value_codes` that do."""
        for name in self.label_like:
            yield f"{name!r} looks like a label but is read as a sensor; pass it to --labels or --ignore"
        if self.repeated and not self._spread_repeated_times:
            yield (
                f"{counted(self.repeated, 'row')} of {self.rows:,} repeat the time of the row before, and will not be "
                "scored; if the times are too coarse, set recording.spread_repeated_times = true; if they are local, "
                "give the time zone; if they are of several assets, set recording.asset_column"
            )
            if self.repeated > 0.98 * self.rows:
                yield "if the rows that share a time are samples of a waveform, set vibration.rate_hz"
        yield from map(code_warning, codes, codes.values())
        if self.absurd.any():
            sensors = listed(name for name, count in zip(self.sensors, self.absurd, strict=True) if count)
            yield (
                f"{counted(self.absurd.sum(), 'value')} of {sensors} exceed {ABSURD:g}; "
                "set recording.largest_value to make them missing"
            )

    def remarks(self) -> Iterator[str]:
        """What does no harm but is worth knowing."""
        if self._spool.newest_first:
            yield "the rows are newest first, and were sorted"
        if disorder := min(self._spool.steps_back, self._spool.steps_forward):
            yield f"the times are out of order in {counted(disorder, 'place')}, and were sorted"
        if self.repeated and self._spread_repeated_times:
            step = duration(self._spool.resolution_ms)
            yield f"{counted(self.repeated, 'row')} with a repeated time were spread over steps of {step}"
        gap_ms = GAP_PERIODS * (self.period_ms or 0)
        if gaps := sum(count for step_ms, count in self._step_counts.items() if step_ms > gap_ms):
            length_ms, start_ms = self._longest_step_ms
            yield (
                f"{counted(gaps, 'gap')} of more than {GAP_PERIODS} periods; "
                f"the longest is {duration(length_ms)}, from {instant(start_ms)}"
            )
        constant = [name for name, (low, high) in zip(self.sensors, self.ranges, strict=True) if low == high]
        if constant and self.rows > 1:
            yield f"constant throughout: {listed(constant, 20)}"

    def _add_times(self, times_ms: NDArray[np.int64]) -> None:
        steps_ms = np.diff(times_ms)
        self.repeated += int((steps_ms == 0).sum())
        if not steps_ms.any():
            return
        longest = steps_ms.argmax()
        self._longest_step_ms = max(self._longest_step_ms, (int(steps_ms[longest]), int(times_ms[longest])))
        steps_ms = steps_ms[steps_ms > 0]
        # Steps are cut to four digits, which bounds how many different ones there are to count.
        precision_ms = 10 ** np.maximum(np.log10(steps_ms).astype(np.int64) - 3, 0)
        distinct_ms, counts = np.unique(steps_ms // precision_ms * precision_ms, return_counts=True)
        self._step_counts.update(dict(zip(distinct_ms.tolist(), counts.tolist(), strict=True)))

    def _add_values(self, values: NDArray[np.float64]) -> None:
        """`values` is [sensor, row]."""
        if values.min() >= -ABSURD and values.max() <= ABSURD:  # which also shows that none is NaN
            self.present += values.shape[1]
        else:
            is_finite = np.isfinite(values)
            is_sane = np.abs(values) <= ABSURD
            self.present += is_finite.sum(axis=1)
            self.absurd += (is_finite & ~is_sane & ~are_codes(values)).sum(axis=1)
            values = np.where(is_sane, values, np.nan)

        undecided = values[self._only_integers]
        has_fraction = (np.abs(undecided - np.round(undecided)) > 0).any(axis=1)
        self._only_integers[self._only_integers] = ~has_fraction

        # Few rows can change an extreme, and only those are looked at closely.
        has_low = (values <= self._lowest.second[:, None]).any(axis=0)
        has_high = (values >= -self._negated_highest.second[:, None]).any(axis=0)
        self._lowest.add(values[:, has_low])
        self._negated_highest.add(-values[:, has_high])


def code_warning(code: float, sensors: Sequence[str]) -> str:
    return (
        f"{code:.15g} looks like a code for a missing value, in {listed(sensors)}; "
        f"set recording.missing_values = [{code:.15g}]"
    )


class _TwoLowest:
    """Each sensor's two lowest distinct values. Arrays are [sensor]."""

    def __init__(self, sensors: int) -> None:
        self.first = np.full(sensors, np.inf)
        self.second = np.full(sensors, np.inf)
        self.count = np.zeros(sensors, np.int64)  # how often the lowest came

    @property
    def gap(self) -> NDArray[np.float64]:
        gap: NDArray[np.float64] = self.second - self.first
        return gap

    def add(self, values: NDArray[np.float64]) -> None:
        """`values` is [sensor, row]."""
        lowest = np.minimum(self.first, np.fmin.reduce(values, axis=1, initial=np.inf))
        is_unchanged = self.first == lowest
        is_lowest = values == lowest[:, None]
        second_of_old = np.where(is_unchanged, self.second, self.first)
        second_of_new = np.fmin.reduce(values, axis=1, initial=np.inf, where=~is_lowest)
        self.first = lowest
        self.second = np.minimum(second_of_old, second_of_new)
        self.count = self.count * is_unchanged + is_lowest.sum(axis=1)
