"""Runs the vibration stage on the pieces of all of a producer's channels."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from producers.log import RecurringWarnings
from producers.waveforms.intake import WaveformPiece
from stream_ad.aligning.tag_values import TagValueColumns
from stream_ad.aligning.tags import PlacedTag, TagTarget
from stream_ad.settings.vibration import VibrationSettings
from stream_ad.vibration.blocks import JITTER_MS
from stream_ad.vibration.channel import BlockRow, Channel

MOST_CHANNELS = 20_000
MOST_HELD_SAMPLES = 2**25  # in all channels. Beyond either, the channel that has been silent longest is forgotten
QUIET_MS = 1000  # at least, after which a burst is taken to be over
COARSEST_TIME_MS = 1500  # by which a piece may seem to overlap the last, since many devices stamp whole seconds
REMEMBERED_PIECES = 32

REPEATED = "left out pieces of waveforms that came twice"
LEFT_OVER = "left out samples that filled no block before a gap; see vibration.block_s"
CROWDED_OUT = "left out samples, since too many channels hold unfinished blocks; lower vibration.block_s"


@dataclass
class _LiveChannel:
    channel: Channel
    topic: str
    stated_start_ms: float | None = None  # of its last piece
    fingerprints: deque[int] = field(default_factory=lambda: deque(maxlen=REMEMBERED_PIECES))  # of its last pieces


class VibrationStage:
    """Turns pieces into the tag values of their blocks' rows."""

    def __init__(self, settings: VibrationSettings, warnings: RecurringWarnings) -> None:
        self._settings = settings
        self._warnings = warnings
        self._channels: dict[TagTarget, _LiveChannel] = {}  # the one that was heard longest ago comes first
        self._quiet_at_ms: dict[TagTarget, float] = {}  # of the channels that hold samples
        self._held = 0

    def add(self, pieces: Iterable[WaveformPiece], values: TagValueColumns, clock_ms: int) -> None:
        """Append to `values` the rows that the pieces complete, and those of short bursts that are over by now."""
        for piece in pieces:
            self._add_piece(piece, values, clock_ms)
        for target in [target for target, quiet_ms in self._quiet_at_ms.items() if quiet_ms <= clock_ms]:
            del self._quiet_at_ms[target]
            channel = self._channels[target].channel
            self._held -= channel.cutter.held
            self._put(target, channel.pause(), values)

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
        if channel.cutter.held:
            self._quiet_at_ms[target] = clock_ms + max(QUIET_MS, 1.5 * (piece.end_ms - piece.start_ms))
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
