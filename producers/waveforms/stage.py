"""Runs the vibration stage on the pieces of all of a producer's channels."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from threading import Event

from producers.log import RecurringWarnings
from producers.waveforms.intake import WaveformPiece
from stream_ad.aligning.tag_values import TagValueColumns
from stream_ad.aligning.tags import PlacedTag, TagTarget
from stream_ad.settings.vibration import VibrationSettings
from stream_ad.vibration.blocks import DEFAULT_BLOCK_S, JITTER_MS, LONGEST_BURST_S
from stream_ad.vibration.channel import BlockRow, Channel

MOST_CHANNELS = 20_000
MOST_HELD_SAMPLES = 2**25  # in all channels. Beyond either, the channel that has been silent longest is forgotten
QUIET_MS = 1000  # at least, after which a burst is taken to be over
COARSEST_TIME_MS = 1500  # by which a piece may seem to overlap the last, since many devices stamp whole seconds
REMEMBERED_PIECES = 32

REPEATED = "left out pieces of waveforms that came twice"
LEFT_OVER = "left out samples that filled no block before a gap or the end; see vibration.block_s"
CROWDED_OUT = "left out samples, since too many channels hold unfinished blocks; lower vibration.block_s"


@dataclass
class _LiveChannel:
    channel: Channel
    topic: str
    stated_start_ms: float | None = None  # of its last piece
    held_since_ms: int = 0  # the arrival of the oldest sample that it holds
    fingerprints: deque[int] = field(default_factory=lambda: deque(maxlen=REMEMBERED_PIECES))  # of its last pieces


class VibrationStage:
    """Turns pieces into the tag values of their blocks' rows."""

    def __init__(self, settings: VibrationSettings, warnings: RecurringWarnings) -> None:
        self._settings = settings
        self._warnings = warnings
        self._channels: dict[TagTarget, _LiveChannel] = {}  # the one that was heard longest ago comes first
        self._quiet_at_ms: dict[TagTarget, float] = {}  # of the channels that hold samples
        self._held = 0
        self._receipts: deque[tuple[int, list[Event]]] = deque()  # with their arrival

    def add(self, pieces: Iterable[WaveformPiece], values: TagValueColumns, clock_ms: int) -> None:
        """Append to `values` the rows that the pieces complete, and those of short bursts that are over by now."""
        for piece in pieces:
            self._add_piece(piece, values, clock_ms)
        for target in [target for target, quiet_ms in self._quiet_at_ms.items() if quiet_ms <= clock_ms]:
            del self._quiet_at_ms[target]
            channel = self._channels[target].channel
            self._held -= channel.cutter.held
            self._put(target, channel.pause(), values)

    def pass_receipts(self, receipts: list[Event], clock_ms: int) -> list[Event]:
        """Take a batch's receipts, after its pieces. Returns those before which no sample still waits for its block.

        A channel that has fallen silent keeps none waiting, since its block may never fill.
        """
        if receipts:
            self._receipts.append((clock_ms, receipts))
        arrivals_ms = (self._channels[target].held_since_ms for target in self._quiet_at_ms if self._receipts)
        held_since_ms = min(arrivals_ms, default=math.inf)
        passed = []
        while self._receipts and self._receipts[0][0] < held_since_ms:
            passed += self._receipts.popleft()[1]
        return passed

    def finish(self, values: TagValueColumns) -> None:
        """The source has ended."""
        for target, live in self._channels.items():
            self._held -= live.channel.cutter.held
            self._put(target, live.channel.finish(), values)
        self._quiet_at_ms.clear()

    def _add_piece(self, piece: WaveformPiece, values: TagValueColumns, clock_ms: int) -> None:
        target = piece.target
        live = self._channels.pop(target, None)
        if live is None:
            live = _LiveChannel(Channel(self._settings, target.asset, target.sensor), piece.topic)
            if DEFAULT_BLOCK_S < len(piece.samples) / piece.rate_hz <= LONGEST_BURST_S:  # it may be a whole burst
                live.channel.cutter.hold_first_run(len(piece.samples))
        self._channels[target] = live
        if piece.is_dated:
            fingerprint = hash((piece.start_ms, piece.samples.tobytes()))
            if fingerprint in live.fingerprints:
                self._warnings.drop(piece.topic, REPEATED, _name(target))
                return
            live.fingerprints.append(fingerprint)

        channel = live.channel
        channel.unit = piece.unit or channel.unit
        start_ms = _start_ms(piece, live)
        live.stated_start_ms = piece.start_ms
        self._held -= channel.cutter.held
        self._put(target, channel.add(piece.samples, piece.rate_hz, start_ms), values)
        if channel.cutter.held <= len(piece.samples):
            live.held_since_ms = clock_ms
        if channel.cutter.held:
            self._quiet_at_ms[target] = clock_ms + max(QUIET_MS, 1.5 * (piece.end_ms - piece.start_ms))
        else:
            self._quiet_at_ms.pop(target, None)
        while len(self._channels) > MOST_CHANNELS or self._held > MOST_HELD_SAMPLES:
            self._forget(next(iter(self._channels)))

    def _put(self, target: TagTarget, rows: list[BlockRow], values: TagValueColumns) -> None:
        """Hand on a channel's rows, count what it now holds, and tell what it has to say."""
        live = self._channels[target]
        cutter = live.channel.cutter
        self._held += cutter.held
        for row in rows:
            for sensor, value in zip(row.sensors, row.values.tolist(), strict=True):
                tag = PlacedTag.of(target._replace(sensor=sensor))
                values.append(tag, row.time_ms, value)
                if sensor in row.units:
                    values.units[tag] = row.units[sensor]
        for problem, blocks in live.channel.take_problems().items():
            reason, _, detail = problem.partition(": ")
            self._warnings.drop(live.topic, reason, _name(target), f"{_name(target)} {detail}".strip(), blocks)
        if cutter.left_over:
            self._warnings.drop(live.topic, LEFT_OVER, _name(target), count=cutter.left_over)
            cutter.left_over = 0

    def _forget(self, target: TagTarget) -> None:
        live = self._channels.pop(target)
        self._quiet_at_ms.pop(target, None)
        if held := live.channel.cutter.held:
            self._held -= held
            self._warnings.drop(live.topic, CROWDED_OUT, _name(target), count=held)


def _start_ms(piece: WaveformPiece, live: _LiveChannel) -> float:
    """Samples cannot overlap. So a piece that seems to begin a little before the last one ended follows it."""
    next_ms = live.channel.cutter.next_ms
    if piece.start_ms == live.stated_start_ms and piece.is_dated:  # the parts of one burst share its time
        return next_ms
    if 0 < next_ms - piece.start_ms <= COARSEST_TIME_MS + JITTER_MS:
        return min(next_ms, piece.start_ms + COARSEST_TIME_MS)
    return piece.start_ms


def _name(target: TagTarget) -> str:
    return f"{target.asset}/{target.sensor}"
