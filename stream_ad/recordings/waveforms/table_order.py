"""Puts a table's samples in time order."""

from collections.abc import Iterator
from itertools import chain
from typing import IO

import numpy as np

from stream_ad.recordings.spool import Spool
from stream_ad.recordings.table import BATCH_CELLS
from stream_ad.recordings.waveforms.samples import SECOND_NS, SampleFacts, Samples
from stream_ad.wording import counted

_Series = tuple[str | None, tuple[str, ...]]  # its asset and its channels


def in_time_order(pieces: Iterator[Samples], store: IO[bytes], facts: SampleFacts) -> Iterator[Samples]:
    """Only a table that is newest first or shuffled is sorted, which takes a copy of it in `store`."""
    first = next(pieces, None)
    if first is None:
        return
    steps_back = np.count_nonzero(np.diff(first.times_ns) < 0)
    if steps_back > len(first.times_ns) / 50:
        facts.notes.warnings.append("its samples are not in time order, and were sorted")
        yield from _sorted(chain([first], pieces), store)
    elif facts.is_dated:
        yield from chain([first], pieces)
    else:
        yield from _one_after_another(chain([first], pieces), facts)


def _sorted(pieces: Iterator[Samples], store: IO[bytes]) -> Iterator[Samples]:
    """A spool keeps times as floats, so they are counted from the first."""
    spools: dict[_Series, tuple[Samples, Spool]] = {}
    for samples in pieces:
        first, spool = spools.setdefault((samples.asset, samples.channels), (samples, Spool(store)))
        spool.add(samples.channels, samples.times_ns - first.times_ns[0], samples.values)
    for first, spool in spools.values():
        for since_first_ns, values, _ in spool.read(first.channels, BATCH_CELLS // len(first.channels)):
            yield first._replace(times_ns=first.times_ns[0] + since_first_ns, values=values)


def _one_after_another(pieces: Iterator[Samples], facts: SampleFacts) -> Iterator[Samples]:
    """Where times that count from a start begin again, the next burst is put after a pause as long as the last."""
    firsts_ns: dict[_Series, int] = {}
    lasts_ns: dict[_Series, int] = {}
    shifts_ns: dict[_Series, int] = {}
    restarts = 0
    for samples in pieces:
        series, times_ns = (samples.asset, samples.channels), samples.times_ns
        first_ns = firsts_ns.setdefault(series, int(times_ns[0]))
        previous_ns = np.concatenate([[lasts_ns.get(series, first_ns)], times_ns[:-1]])
        is_restart = 2 * (times_ns - first_ns) < previous_ns - first_ns
        added_ns = np.where(is_restart, (2 * (previous_ns - times_ns) // SECOND_NS + 2) * SECOND_NS, 0)
        own_shifts_ns = shifts_ns.get(series, 0) + np.cumsum(added_ns)
        lasts_ns[series], shifts_ns[series] = int(times_ns[-1]), int(own_shifts_ns[-1])
        restarts += int(is_restart.sum())
        yield samples._replace(times_ns=times_ns + own_shifts_ns)
    if restarts:
        facts.notes.warnings.append(
            f"its times start again in {counted(restarts, 'place')}; each burst was put after the last"
        )
