"""Cuts a channel's samples into blocks, however they were split into pieces."""

import math
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats

DEFAULT_BLOCK_S = 1.0
FEWEST_SAMPLES = 64  # in a block
MOST_SAMPLES = 2**22
LONGEST_BURST_S = 60.0  # that is taken as one block
JITTER_MS = 250.0  # a piece that begins this near to the end of the last continues it
RATE_TOLERANCE = 0.01  # rates that are measured from times differ a little from piece to piece
FRAGMENT_SHARE = 0.75  # of the last block: a shorter run would give noisier values than the Monitor has learnt
FRAGMENTS_LEFT_OUT = 2  # in a row. More show that the source now sends shorter bursts


class Block(NamedTuple):
    samples: Floats
    rate_hz: float
    end_ms: int  # just after its last sample, so that its row tells nothing of the future


class BlockCutter:
    """A run is samples of one rate without a gap. It is cut into whole blocks, and what remains is left out.

    A burst is a run that a longer pause follows. The run after a burst is expected to be as long, and is one block,
    unless `block_s` is shorter. A run that is shorter than a block is one too, unless it is a fragment.
    """

    def __init__(self, block_s: float | None) -> None:
        self._block_s = block_s
        self._rate_hz = math.nan
        self._run_start_ms = math.nan
        self._next_ms = math.nan  # where the last piece ended, by its own time
        self._run_samples = 0
        self._cut_samples = 0  # of the run, which are in blocks or left out
        self._pieces: list[Floats] = []  # the others
        self._burst_samples: int | None = None
        self._most_uncut = 0  # samples of the first run, while it is unknown whether that is a burst
        self._last_block_s = 0.0
        self._fragments = 0  # since the last block
        self.left_over = 0  # samples that were in no block

    @property
    def held(self) -> int:
        """How many samples wait for their block to fill."""
        return self._run_samples - self._cut_samples

    @property
    def is_new(self) -> bool:
        """Whether it has had no samples yet."""
        return math.isnan(self._next_ms)

    @property
    def next_ms(self) -> float:
        """When the sample after the last is due. NaN before the first."""
        return self._next_ms

    def hold_first_run(self, most_samples: int) -> None:
        """Before the first piece: cut nothing until a pause shows a burst, or more samples than these show a stream."""
        if self._block_s is None:
            self._most_uncut = most_samples

    def add(self, samples: Floats, rate_hz: float, start_ms: float) -> list[Block]:
        """Take a piece whose first sample was measured at `start_ms`. Returns the blocks that it completes."""
        blocks = []
        same_rate = math.isclose(rate_hz, self._rate_hz, rel_tol=RATE_TOLERANCE)
        if not same_rate or abs(start_ms - self._next_ms) > JITTER_MS:
            blocks += self._cut_first_run(pause_s=(start_ms - self._next_ms) / 1000)
            blocks += self.finish()
            self._begin_run(rate_hz if not same_rate else self._rate_hz, start_ms)
        elif abs(start_ms - self._time_ms(self._run_samples)) > JITTER_MS:  # the sampling clock has drifted
            self._run_start_ms += start_ms - self._time_ms(self._run_samples)
        self._next_ms = start_ms + 1000 * len(samples) / rate_hz
        self._run_samples += len(samples)
        self._pieces.append(samples)
        if self.held > self._most_uncut:
            self._most_uncut = 0
        if self._most_uncut or self.held < self._block_samples():
            self._pieces[-1] = samples.copy()  # the caller may use its array again
            return blocks
        return blocks + self._whole_blocks()

    def pause(self) -> list[Block]:
        """No samples have come for longer than the last piece took. Returns the run as a block, if it is a burst."""
        return self._cut_first_run(pause_s=math.inf) + self._short_run()

    def finish(self) -> list[Block]:
        """The run is surely over. Returns its last blocks, and leaves out what remains."""
        blocks = self._cut_first_run(pause_s=0) + self._short_run()
        if self.held and not self._cut_samples:
            self._fragments += 1
        self.left_over += self.held
        self._cut_samples = self._run_samples
        self._pieces = []
        return blocks

    def _whole_blocks(self) -> list[Block]:
        blocks = []
        rest = np.concatenate(self._pieces)
        while len(rest) >= (length := self._block_samples()):
            blocks.append(self._block(rest[:length]))
            rest = rest[length:]
        self._pieces = [rest.copy()]
        return blocks

    def _cut_first_run(self, pause_s: float) -> list[Block]:
        """The blocks of the first run, if that was held until this pause."""
        if not (self._most_uncut and self.held):
            return []
        self._most_uncut = 0
        if DEFAULT_BLOCK_S < self.held / self._rate_hz <= min(pause_s, LONGEST_BURST_S):
            self._burst_samples = self.held
        return self._whole_blocks()

    def _short_run(self) -> list[Block]:
        """A run that is shorter than a block as one, unless it is a fragment."""
        if self._cut_samples or self.held < FEWEST_SAMPLES:
            return []
        expected_s = max(self._last_block_s, (self._burst_samples or 0) / self._rate_hz)
        is_fragment = self.held / self._rate_hz < FRAGMENT_SHARE * expected_s
        if is_fragment and self._fragments < FRAGMENTS_LEFT_OUT:
            return []
        samples = np.concatenate(self._pieces)
        self._pieces = []
        return [self._block(samples)]

    def _begin_run(self, rate_hz: float, start_ms: float) -> None:
        run_s = self._run_samples / self._rate_hz
        pause_s = (start_ms - self._next_ms) / 1000
        if self._run_samples and rate_hz != self._rate_hz:
            self._burst_samples = None
        elif self._run_samples and not self._fragments:
            was_burst = run_s <= min(pause_s, self._block_s or LONGEST_BURST_S)
            self._burst_samples = self._run_samples if was_burst else None
        self._rate_hz = rate_hz
        self._run_start_ms = start_ms
        self._run_samples = self._cut_samples = 0
        self._pieces = []

    def _block_samples(self) -> int:
        if self._burst_samples and not self._cut_samples:
            return min(self._burst_samples, MOST_SAMPLES)
        samples = round((self._block_s or DEFAULT_BLOCK_S) * self._rate_hz)
        return min(max(samples, FEWEST_SAMPLES), MOST_SAMPLES)

    def _block(self, samples: Floats) -> Block:
        self._cut_samples += len(samples)
        self._fragments = 0
        self._last_block_s = len(samples) / self._rate_hz
        end_ms = math.ceil(round(self._time_ms(self._cut_samples), 2))  # rounded first, against errors in the last bit
        return Block(samples, self._rate_hz, end_ms)

    def _time_ms(self, sample: int) -> float:
        return self._run_start_ms + 1000 * sample / self._rate_hz
