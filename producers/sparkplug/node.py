"""One edge node and its devices: who is alive, what their aliases mean, and what the node's clock shows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from producers.log import RecurringWarnings, log
from producers.runtime.backfill import PastValue
from producers.sparkplug.datatypes import is_waveform
from producers.sparkplug.message import Arrival, Message, stamp_ms
from producers.sparkplug.metrics import MetricTable, Sample
from producers.sparkplug.node_clock import NodeClock
from producers.sparkplug.options import SparkplugOptions
from producers.sparkplug.present_values import PresentValues
from producers.sparkplug.properties import TemplateUnits
from producers.sparkplug.rebirth import RebirthNeed
from producers.sparkplug.sequence import Sequence, Turn
from producers.sparkplug.topics import SparkplugTopic
from stream_ad.aligning.aligner import SUPERSEDED
from stream_ad.producer import TagValue
from stream_ad.wording import counted

ENTRY_BYTES = 200  # roughly what one name, alias or value takes to remember
DEVICE_ENTRIES = 10
NODE_ENTRIES = 100


@dataclass
class _Device:
    """A device, or the node itself as the owner of its own metrics."""

    metrics: MetricTable
    values: PresentValues
    shows_birth: bool
    shows_death: bool
    is_born: bool = False
    entries: int = 0  # as last counted


class EdgeNode:
    """Turns one node's messages into tag values. Call `receive` for each, and `tick` a few times a second."""

    def __init__(self, topic: SparkplugTopic, options: SparkplugOptions, warnings: RecurringWarnings) -> None:
        self.rebirth = RebirthNeed()
        self._options = options
        self._warnings = warnings
        self._checks_sequence = topic.shows_every_message(options.is_subscribed)
        self._sequence = Sequence(round(options.reorder_s * 1000))
        self._devices: dict[str, _Device] = {}  # by name; the node's own is ""
        self._template_units = TemplateUnits()
        self._entries = NODE_ENTRIES
        self._bd_seq: int | None = None
        self._clock = NodeClock(options.aligner.use_arrival_time)
        self._has_reconnected = False  # whether we have, since the node's latest message
        self._doubted_ms: int | None = None  # since when it may be dead
        self._is_dead = False

    @property
    def size_bytes(self) -> int:
        return (self._entries + len(self._template_units)) * ENTRY_BYTES + self._sequence.waiting_bytes

    def receive(self, message: Message) -> Iterator[TagValue]:
        if message.topic.kind == "NDEATH":
            yield from self._receive_death(message)
        elif not self._checks_sequence:
            yield from self._apply([Turn(message)])
        elif message.topic.kind == "NBIRTH":
            yield from self._apply(self._sequence.restart(message))
        else:
            yield from self._apply(self._sequence.add(message))

    def receive_retained(self, message: Message) -> list[TagValue]:
        """A retained message may be years old. It names aliases, and its values count at their own times only."""
        device = self._device(message.topic)
        if device.is_born or message.topic.kind.endswith("DEATH"):
            return []
        if message.topic.kind.endswith("BIRTH"):
            device.metrics = self._new_table()
        if device.shows_birth:
            self.rebirth.arise("only its retained messages are known")
        return list(self._past(device, self._read(device, message), message))

    def tick(self, now: Arrival) -> Iterator[TagValue]:
        yield from self._apply(self._sequence.overdue(now.listened_ms))
        if self._doubted_ms is not None and now.listened_ms - self._doubted_ms >= self._options.repeat_ms:
            self._doubted_ms = None
            self._lose_track("a death came that was not of its birth, and nothing since")
        if self._has_reconnected or self._doubted_ms is not None or self._sequence.waiting_bytes:
            return
        for device in self._devices.values():
            if device.is_born and device.shows_death:
                yield from device.values.keep_up(self._clock.now_ms(now))

    def flush(self) -> Iterator[TagValue]:
        """Read the messages that wait for earlier ones."""
        return self._apply(self._sequence.flush())

    def note_reconnection(self) -> None:
        """Anything may have been missed, unless the node's next sequence number shows otherwise."""
        if not self._is_dead:
            self._has_reconnected = True
            if any(device.shows_birth for device in self._devices.values()):
                self.rebirth.arise("the connection to the broker was lost")

    def _apply(self, turns: Iterable[Turn]) -> Iterator[TagValue]:
        for message, lost_before, is_overtaken in turns:
            self._note_turn(message, lost_before)
            if message.topic.kind == "NBIRTH":
                self._begin_session(message)
            device = self._device(message.topic)
            if is_overtaken and message.topic.kind.endswith("DATA"):
                yield from self._past(device, self._read(device, message), message)
                continue
            sent_ms = self._clock.follow(message)
            if message.topic.kind == "DDEATH":
                yield from self._end(device, sent_ms)
            else:
                yield from self._take_values(device, message, sent_ms)
            self._count_entries(device)

    def _note_turn(self, message: Message, lost_before: int) -> None:
        self.rebirth.note_message()
        self._doubted_ms = None
        self._is_dead = False
        if lost_before:
            detail = f"{message.topic.group}/{message.topic.node}: {counted(lost_before, 'message')} before number {message.seq}"
            reason = "Sparkplug messages never came, as gaps in their node's sequence numbers show"
            self._warnings.drop(message.topic.sibling("+"), reason, example=detail, count=lost_before)
            self._lose_track("messages were lost")
        if self._has_reconnected and (lost_before or message.seq is None or not self._checks_sequence):
            self._lose_track("the connection to the broker was lost")
            self._forget_births()  # one that was missed may have given the aliases to other metrics
        self._has_reconnected = False

    def _take_values(self, device: _Device, message: Message, sent_ms: int) -> Iterator[TagValue]:
        is_birth = message.topic.kind.endswith("BIRTH")
        if is_birth:
            device.metrics = self._new_table()
            device.is_born = True
            self._note_birth(message.topic)
        elif device.shows_birth and not device.is_born:
            self.rebirth.arise("data came without a birth")
        samples = self._read(device, message)
        live = [sample for sample in samples if not sample.is_historical]
        if self._options.aligner.use_arrival_time:
            live = [sample._replace(time_ms=None) for sample in live]
        yield from device.values.begin(live, sent_ms) if is_birth else device.values.change(live, sent_ms)
        yield from self._past(device, [sample for sample in samples if sample.is_historical], message)

    def _read(self, device: _Device, message: Message) -> list[Sample]:
        samples = device.metrics.read(message)
        if device.metrics.has_met_unknown_alias and device.shows_birth:
            self.rebirth.arise("an alias is unknown")
        device.metrics.has_met_unknown_alias = False
        self._count_entries(device)
        return samples

    def _past(self, device: _Device, samples: Iterable[Sample], message: Message) -> Iterator[TagValue]:
        """Values that are not the present ones, at their own times."""
        for sample in samples:
            time_ms = sample.time_ms or stamp_ms(message.payload)
            if time_ms is None or is_waveform(sample.value):
                reason = "left out historical and retained values that have no time, or are long arrays"
                self._warnings.drop(str(message.topic), reason, sample.sensor)
                continue
            time_ms = self._clock.corrected_ms(time_ms)
            if device.values.has_replaced(time_ms):
                self._warnings.drop(str(message.topic), f"left out values {SUPERSEDED}", sample.sensor, quietly=True)
            else:
                yield PastValue((message.topic.asset, sample.sensor), sample.value, time_ms)

    def _begin_session(self, birth: Message) -> None:
        self._forget_births()
        self._template_units = TemplateUnits()
        self._bd_seq = birth.bd_seq

    def _note_birth(self, topic: SparkplugTopic) -> None:
        shows_node_birth = self._options.is_subscribed(topic.sibling("NBIRTH"))
        if topic.kind == "NBIRTH" or not shows_node_birth:
            self.rebirth.end()
        elif "" not in self._devices or not self._devices[""].is_born:
            self.rebirth.arise("a device was born without its node")

    def _receive_death(self, death: Message) -> Iterator[TagValue]:
        if None not in (death.bd_seq, self._bd_seq) and death.bd_seq != self._bd_seq:
            # It is a former connection's. But some nodes number theirs wrongly, so silence now means nothing.
            if self._doubted_ms is None and not self._is_dead:
                self._doubted_ms = death.arrival.listened_ms
            return
        yield from self.flush()
        if not self._is_dead:
            log.info("the Sparkplug node %s has died; its values are missing", death.topic.asset)
        died_ms = self._clock.death_ms(death)
        for device in self._devices.values():
            yield from self._end(device, died_ms)
        self._forget_births()
        self._sequence.forget()
        self.rebirth.end()
        self._doubted_ms = None
        self._is_dead = True

    def _end(self, device: _Device, died_ms: int) -> Iterator[TagValue]:
        device.is_born = False
        return device.values.end(died_ms)

    def _lose_track(self, cause: str) -> None:
        """Some value may have changed unheard."""
        for device in self._devices.values():
            device.values.stop_repeating()
        if any(device.shows_birth for device in self._devices.values()):
            self.rebirth.arise(cause)

    def _forget_births(self) -> None:
        for device in self._devices.values():
            device.is_born = False
            device.metrics = self._new_table()
            device.values.stop_repeating()
            self._count_entries(device)

    def _device(self, topic: SparkplugTopic) -> _Device:
        if topic.device not in self._devices:
            is_subscribed = self._options.is_subscribed
            values = PresentValues(topic.asset, self._options.repeat_ms, self._options.period_ms)
            device = _Device(
                self._new_table(), values, topic.shows_birth(is_subscribed), topic.shows_death(is_subscribed)
            )
            self._devices[topic.device] = device
            self._count_entries(device)
            if not (device.shows_birth and device.shows_death):
                reason = "the topics leave out Sparkplug births or deaths, which name aliases and end unchanged values"
                self._warnings.warn(reason, topic.asset)
        return self._devices[topic.device]

    def _new_table(self) -> MetricTable:
        return MetricTable(self._template_units, self._options.good_quality, self._warnings)

    def _count_entries(self, device: _Device) -> None:
        entries = DEVICE_ENTRIES + len(device.metrics) + len(device.values)
        self._entries += entries - device.entries
        device.entries = entries
