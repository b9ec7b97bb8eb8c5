"""Finds wrong clocks in a long table, whose values may be listed by time or tag after tag.

Each tag is a series of its own. An asset's set-backs are those of the tag that shows most, and its other tags, which
may report too seldom to show any, follow that one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.clocks.findings import WrongClocks, find_wrong_clocks, settled_passes
from stream_ad.recordings.clocks.leaps import LEAST_STEPS, Cut, DisplacedRow
from stream_ad.recordings.spool import LEFT_OUT, PlacedRows, Spool
from stream_ad.recordings.table import BATCH_CELLS

TAG_CODE, VALUE = TAG_COLUMNS = ("tag code", "value")  # of a long table's spool
SHUFFLED = 0.45  # the share of a tag's steps that go back, from which their order says nothing

_NEVER = -(1 << 62)


class TagClocks(NamedTuple):
    """What was wrong with a long table's clocks."""

    set_backs: dict[str, list[Cut]]  # by asset
    strays: list[DisplacedRow]


class _Steps(NamedTuple):
    """From each of some values to the next of the same tag. Each field is [step]."""

    codes: NDArray[np.intp]
    places: NDArray[np.int64]  # of the later value
    from_ms: NDArray[np.int64]
    to_ms: NDArray[np.int64]


def part_by_clocks(spool: Spool, store: IO[bytes], tags: int, asset_of: Callable[[int], str | None]) -> TagClocks:
    """Divide the spool into its assets' passes, and drop its strays.

    `asset_of` takes a tag's code, which is below `tags`, and gives `None` for one that is no sensor.
    """
    suspects = [] if spool.is_in_order else [code for code in _suspects(spool, tags) if asset_of(code) is not None]
    found = dict(_findings_by_tag(spool, store, suspects)) if suspects else {}
    if not found:
        return TagClocks({}, [])

    codes_by_asset: dict[str | None, list[int]] = defaultdict(list)
    for code in range(tags):
        codes_by_asset[asset_of(code)].append(code)
    clocks = {}
    for asset, codes in codes_by_asset.items():
        set_backs = max((found[code].set_backs for code in codes if code in found), key=len, default=())
        if asset is not None and set_backs:
            clocks[asset] = _AssetClock(codes, set_backs)
    for steps in _steps(spool, tags) if clocks else ():
        steps_back = _Steps(*(field[steps.to_ms < steps.from_ms] for field in steps))
        for clock in clocks.values():
            clock.match(steps_back)
    strays = sorted(stray for own in found.values() for stray in own.strays)
    stray_places = np.array([stray.place for stray in strays], np.int64)

    clock_by_code = {code: clock for clock in clocks.values() for code in clock.codes.tolist()}

    def pass_of(rows: PlacedRows) -> NDArray[np.intp]:
        codes = rows.values[:, 0].astype(np.intp)
        passes = np.zeros(len(codes), np.intp)
        for clock in {clock_by_code[code] for code in np.unique(codes).tolist() if code in clock_by_code}:
            is_own = np.isin(codes, clock.codes)
            passes[is_own] = clock.pass_of(codes[is_own], rows.select(is_own))
        passes[np.isin(rows.places, stray_places)] = LEFT_OUT
        return passes

    spool.part([TAG_CODE], pass_of)
    return TagClocks({asset: clock.set_backs for asset, clock in clocks.items()}, strays)


class _AssetClock:
    """One asset's set-backs, and where each lies among the values of each of its tags."""

    def __init__(self, codes: Sequence[int], set_backs: Sequence[Cut]) -> None:
        """`codes` ascend."""
        self.codes = np.array(codes)
        self.set_backs = list(set_backs)  # each is widened to the steps of all tags
        self._leading = set_backs
        self._places = np.tile([cut.place for cut in set_backs], (len(codes), 1))  # [tag, set-back]
        self._misfits_ms = np.full(self._places.shape, np.inf)  # of the tag's best step so far

    def match(self, steps_back: _Steps) -> None:
        """Take each tag's step that is most like each set-back. A tag without one is cut where the leader is."""
        steps = _Steps(*(field[np.isin(steps_back.codes, self.codes)] for field in steps_back))
        tags = np.searchsorted(self.codes, steps.codes)
        for number, cut in enumerate(self._leading):
            slack_ms = min(cut.size_ms / 4, LEAST_STEPS * cut.step_ms + 10_000)
            is_within = (steps.from_ms <= cut.from_ms + slack_ms) & (steps.to_ms >= cut.to_ms - slack_ms)
            misfits_ms = np.abs(steps.from_ms - cut.from_ms) + np.abs(steps.to_ms - cut.to_ms)
            for step in np.flatnonzero(is_within & (misfits_ms < self._misfits_ms[tags, number])).tolist():
                if misfits_ms[step] < self._misfits_ms[tags[step], number]:
                    self._misfits_ms[tags[step], number] = misfits_ms[step]
                    self._places[tags[step], number] = steps.places[step]
                    self._widen(number, int(steps.from_ms[step]), int(steps.to_ms[step]))

    def pass_of(self, codes: NDArray[np.intp], rows: PlacedRows) -> NDArray[np.intp]:
        by_place = (rows.places[:, None] >= self._places[np.searchsorted(self.codes, codes)]).sum(axis=1)
        return settled_passes(by_place, rows.times_ms, self.set_backs)

    def _widen(self, number: int, from_ms: int, to_ms: int) -> None:
        cut = self.set_backs[number]
        self.set_backs[number] = cut._replace(from_ms=max(cut.from_ms, from_ms), to_ms=min(cut.to_ms, to_ms))


def _suspects(spool: Spool, tags: int) -> list[int]:
    """The codes of the tags whose times mostly rise, but somewhere go back by several steps."""
    forward = np.zeros(tags)
    back = np.zeros(tags)
    shortest_ms = np.full(tags, np.inf)
    furthest_back_ms = np.zeros(tags)
    for steps in _steps(spool, tags):
        sizes_ms = (steps.to_ms - steps.from_ms).astype(np.float64)
        rises = sizes_ms > 0
        falls = sizes_ms < 0
        forward += np.bincount(steps.codes[rises], minlength=tags)
        back += np.bincount(steps.codes[falls], minlength=tags)
        np.minimum.at(shortest_ms, steps.codes[rises], sizes_ms[rises])
        np.maximum.at(furthest_back_ms, steps.codes[falls], -sizes_ms[falls])
    is_suspect = (furthest_back_ms > LEAST_STEPS * shortest_ms) & (back < SHUFFLED * (forward + back))
    return np.flatnonzero(is_suspect).tolist()


def _steps(spool: Spool, tags: int) -> Iterator[_Steps]:
    last_ms = np.full(tags, _NEVER)  # [tag]
    for rows in spool.read_as_logged([TAG_CODE], BATCH_CELLS):
        places, times_ms, values = rows.select(np.argsort(rows.values[:, 0], kind="stable"))
        codes = values[:, 0].astype(np.intp)
        is_first = np.diff(codes, prepend=-1) != 0
        is_last = np.roll(is_first, -1)
        from_ms = np.where(is_first, last_ms[codes], np.roll(times_ms, 1))
        last_ms[codes[is_last]] = times_ms[is_last]
        is_step = from_ms != _NEVER
        yield _Steps(codes[is_step], places[is_step], from_ms[is_step], times_ms[is_step])


def _findings_by_tag(spool: Spool, store: IO[bytes], codes: Sequence[int]) -> Iterator[tuple[int, WrongClocks]]:
    """Those of the tags in which something is found. Its places are those of the whole table."""
    series = {code: Spool(store) for code in codes}
    for rows in spool.read_as_logged(TAG_COLUMNS, BATCH_CELLS):
        wanted = rows.select(np.isin(rows.values[:, 0], codes))
        wanted = wanted.select(np.argsort(wanted.values[:, 0], kind="stable"))
        present, starts, counts = np.unique(wanted.values[:, 0], return_index=True, return_counts=True)
        for code, start, count in zip(present.tolist(), starts.tolist(), counts.tolist(), strict=True):
            own = wanted.select(slice(start, start + count))
            series[int(code)].add([VALUE], own.times_ms, own.values[:, 1:], positions=own.places)
    for code, own_spool in series.items():
        if not own_spool.newest_first and (found := find_wrong_clocks(own_spool, [VALUE])).are_found:
            yield code, found
