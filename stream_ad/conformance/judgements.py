"""What a component gave for some rows: whether it is well formed, and whether two runs gave the same."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats
from stream_ad.conformance.breaches import ContractBreach
from stream_ad.learners.batch import Batch
from stream_ad.learners.component import BatchVerdict, BuiltIn, Component

ROUNDING = 1e-3  # by which results may differ, both absolutely and relatively, if sums were taken in another order


class Judgements(NamedTuple):
    """A component's results. They are NaN on a row that has no values, or that it declined."""

    statistics: Floats  # [asset, row, statistic]
    shares: Floats  # [asset, row, sensor]
    expected: Floats  # [asset, row, sensor]

    @classmethod
    def joined(cls, pieces: Sequence["Judgements"], axis: int = 1) -> "Judgements":
        """Those of consecutive rows as one, or with `axis` 0, those of several assets."""
        return cls(*(np.concatenate(arrays, axis) for arrays in zip(*pieces, strict=True)))

    @property
    def judged(self) -> Flags:
        """`[asset, row]`."""
        return ~np.isnan(self.statistics[..., 0])


def require_valid_fit(statistics: Any, batch: Batch, component: Component) -> None:
    """Raise unless `fit` returned usable statistics for each row that has values."""
    what = "the statistics from `fit`"
    _require_shape(what, statistics, (len(batch), component.statistics), "[row, statistic]")
    _require_numbers(what, statistics, batch, batch.modes[:, None] >= 0)


def require_valid_verdict(verdict: Any, batch: Batch, component: Component) -> Flags:
    """Raise unless `score` returned a usable verdict. Returns the `[row]` whose results count."""
    if not isinstance(verdict, BatchVerdict):
        raise ContractBreach(f"`score` returned a {type(verdict).__name__}, and should return a BatchVerdict")
    _require_shape("`statistics`", verdict.statistics, (len(batch), component.statistics), "[row, statistic]")
    _require_shape("`shares`", verdict.shares, batch.scaled.shape, "[row, sensor]")
    _require_shape("`expected`", verdict.expected, batch.scaled.shape, "[row, sensor]")

    counted = batch.modes >= 0
    if verdict.judged is not None:
        _require_shape("`judged`", verdict.judged, (len(batch),), "[row]")
        if getattr(verdict.judged, "dtype", None) != np.dtype(bool):
            raise ContractBreach("`judged` should be a numpy array of booleans, or None")
        counted &= verdict.judged

    # Nothing checks a built-in component's results in production, so it is held to this on every row.
    inspected = np.ones(len(batch), bool) if isinstance(component, BuiltIn) else counted
    _require_numbers("`statistics`", verdict.statistics, batch, inspected[:, None])
    _require_numbers("`shares`", verdict.shares, batch, inspected[:, None])
    is_own_sensor = np.arange(batch.scaled.shape[1]) < batch.sensor_counts[batch.slots, None]
    _require_numbers("`expected`", verdict.expected, batch, counted[:, None] & is_own_sensor, signed=True)
    return counted


def require_same(usual: Judgements, other: Judgements, circumstance: str, tolerance: float = ROUNDING) -> None:
    """Raise unless two runs agree. `circumstance` says how the other run differed, as in "when scored alone"."""
    if (differs := usual.judged != other.judged).any():
        asset, row = np.argwhere(differs)[0]
        verb = "declined" if usual.judged[asset, row] else "judged"
        raise ContractBreach(f"it {verb} row {row} of asset {asset} only {circumstance}")
    for name, one, another in zip(Judgements._fields, usual, other, strict=True):
        differs = ~np.isclose(another, one, rtol=tolerance, atol=tolerance, equal_nan=True)
        if differs.any():
            asset, row, column = place = tuple(np.argwhere(differs)[0])
            raise ContractBreach(
                f"`{name}` has {one[place]:.6g} in column {column} for row {row} of asset {asset},"
                f" but {another[place]:.6g} {circumstance}"
            )


def _require_shape(what: str, array: Any, shape: tuple[int, ...], axes: str) -> None:
    if np.shape(array) != shape:
        raise ContractBreach(f"{what} had the shape {tuple(np.shape(array))}, and should have {shape}, which is {axes}")


def _require_numbers(what: str, array: Any, batch: Batch, where: Flags, signed: bool = False) -> None:
    """Raise unless `[row, column]` is finite `where` it counts, and not negative unless it is `signed`."""
    with np.errstate(over="ignore"):
        as_kept = np.asarray(array).astype(np.float32)
    wrong = ~np.isfinite(as_kept)
    if not signed:
        wrong |= as_kept < 0
    wrong &= where
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise ContractBreach(f"{what} had {as_kept[row, column]:.6g} in column {column}, on {_described(batch, row)}")


def _described(batch: Batch, row: int) -> str:
    values = batch.values[row, : batch.sensor_counts[batch.slots[row]]]
    if np.isnan(values).any():
        return "a row with a missing value"
    return f"a row whose values lie between {values.min():.4g} and {values.max():.4g}"
