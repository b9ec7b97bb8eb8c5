"""One edge node and its devices: which of them are alive, and whether anything of theirs has been missed."""

from collections.abc import Iterable, Iterator

from producers.log import RecurringWarnings, log
from producers.sparkplug.device import SparkplugDevice
from producers.sparkplug.message import Arrival, SparkplugMessage
from producers.sparkplug.node_clock import NodeClock
from producers.sparkplug.options import SparkplugOptions
from producers.sparkplug.properties import TemplateUnits
from producers.sparkplug.rebirth import RebirthNeed
from producers.sparkplug.sequence import Sequence, Turn
from producers.sparkplug.topics import SparkplugTopic
from stream_ad.producer import TagValue
from stream_ad.wording import counted

# Roughly what each takes to remember.
NODE_BYTES = 30_000
DEVICE_BYTES = 2000
ENTRY_BYTES = 200

LOST_MESSAGES = "Sparkplug messages never came, as gaps in their node's sequence numbers show"
_RECONNECTED = "the connection to the broker was lost"


class EdgeNode:
    """Turns one node's messages into tag values. Call `receive` for each, and `tick` a few times a second."""

    def __init__(self, topic: SparkplugTopic, options: SparkplugOptions, warnings: RecurringWarnings) -> None:
        self.rebirth = RebirthNeed()
        self._options = options
        self._warnings = warnings
        self._checks_sequence = topic.shows_every_message(options.is_subscribed)
        self._sequence = Sequence(round(options.reorder_s * 1000))
        self._clock = NodeClock(options.aligner.use_arrival_time)
        self._template_units = TemplateUnits()
        self._devices: dict[str, SparkplugDevice] = {}  # by name; the node's own is ""
        self._bd_seq: int | None = None
        self._has_reconnected = False  # whether we have, since the node's latest message
        self._doubted_ms: int | None = None  # since when it may be dead
        self._is_dead = False

    @property
    def size_bytes(self) -> int:
        entries = self._template_units.entries + sum(device.entries for device in self._devices.values())
        return NODE_BYTES + len(self._devices) * DEVICE_BYTES + entries * ENTRY_BYTES + self._sequence.waiting_bytes

    @property
    def waiting_since_ms(self) -> int | None:
        return self._sequence.waiting_since_ms

    def receive(self, message: SparkplugMessage) -> Iterator[TagValue]:
        if message.topic.kind == "NDEATH":
            return self._receive_death(message)
        if not self._checks_sequence:
            return self._take_turns([Turn(message)])
        if message.topic.kind == "NBIRTH":
            return self._take_turns(self._sequence.restart(message))
        return self._take_turns(self._sequence.add(message))

    def receive_retained(self, message: SparkplugMessage) -> Iterator[TagValue]:
        """A retained message may be years old. It names aliases, and its values count at their own times only."""
        device = self._device(message.topic)
        if device.is_born or message.topic.kind.endswith("DEATH"):
            return
        if device.shows_birth:
            self.rebirth.arise("only its retained messages are known")
        yield from device.receive_outdated(message)

    def tick(self, now: Arrival) -> Iterator[TagValue]:
        yield from self._take_turns(self._sequence.overdue(now.listened_ms))
        if self._doubted_ms is not None and now.listened_ms - self._doubted_ms >= self._options.repeat_ms:
            self._doubted_ms = None
            self._lose_track("a death came that was not of its birth, and nothing since")
        if self._has_reconnected or self._doubted_ms is not None or self._sequence.is_waiting:
            return
        node_ms = self._clock.now_ms(now)
        for device in self._devices.values():
            if device.is_born and device.shows_death:
                yield from device.values.keep_up(node_ms)

    def flush(self) -> Iterator[TagValue]:
        """Read the messages that wait for earlier ones."""
        return self._take_turns(self._sequence.flush())

    def note_reconnection(self) -> None:
        """Anything may have been missed, unless the node's next sequence number shows otherwise."""
        if not self._is_dead:
            self._has_reconnected = True
            self._need_rebirth(_RECONNECTED)

    def _take_turns(self, turns: Iterable[Turn]) -> Iterator[TagValue]:
        for message, lost_before, is_overtaken in turns:
            self._note_turn(message, lost_before)
            device = self._device(message.topic)
            if message.topic.is_birth:
                self._note_birth(message)
            elif message.topic.is_data and device.shows_birth and not device.is_born:
                self.rebirth.arise("data came without a birth")
            is_outdated = is_overtaken and message.topic.is_data
            yield from device.receive_outdated(message) if is_outdated else device.receive(message)
            if message.topic.is_data and device.metrics.has_met_unknown_alias and device.shows_birth:
                self.rebirth.arise("an alias is unknown")

    def _note_turn(self, message: SparkplugMessage, lost_before: int) -> None:
        self.rebirth.note_message()
        self._doubted_ms = None
        self._is_dead = False
        if lost_before:
            node_topics = message.topic.sibling("+")
            example = f"{node_topics}: {counted(lost_before, 'message')} before number {message.seq}"
            self._warnings.drop(node_topics, LOST_MESSAGES, example=example, count=lost_before)
            self._lose_track("messages were lost")
        if self._has_reconnected and (lost_before or message.seq is None or not self._checks_sequence):
            self._forget_births()  # one that was missed may have given the aliases to other metrics
        self._has_reconnected = False

    def _note_birth(self, birth: SparkplugMessage) -> None:
        if birth.topic.kind == "NBIRTH":
            self._forget_births()
            self._template_units.clear()
            self._bd_seq = birth.bd_seq
            self.rebirth.end()
        elif not self._options.is_subscribed(birth.topic.sibling("NBIRTH")):
            self.rebirth.end()
        elif "" not in self._devices or not self._devices[""].is_born:
            self.rebirth.arise("a device was born without its node")

    def _receive_death(self, death: SparkplugMessage) -> Iterator[TagValue]:
        if None not in (death.bd_seq, self._bd_seq) and death.bd_seq != self._bd_seq:
            # It is a former connection's. But some nodes number theirs wrongly, so silence now proves nothing.
            if self._doubted_ms is None and not self._is_dead:
                self._doubted_ms = death.arrival.listened_ms
            return
        yield from self.flush()
        if not self._is_dead:
            log.info("the Sparkplug node %s has died; its values are missing", death.topic.asset)
        died_ms = self._clock.death_ms(death)
        for device in self._devices.values():
            yield from device.end(died_ms)
        self._forget_births()
        self._sequence.forget()
        self.rebirth.end()
        self._doubted_ms = None
        self._is_dead = True

    def _lose_track(self, cause: str) -> None:
        """Some value may have changed unheard."""
        for device in self._devices.values():
            device.values.stop_repeating()
        self._need_rebirth(cause)

    def _need_rebirth(self, cause: str) -> None:
        if any(device.shows_birth for device in self._devices.values()):
            self.rebirth.arise(cause)

    def _forget_births(self) -> None:
        for device in self._devices.values():
            device.forget_birth()

    def _device(self, topic: SparkplugTopic) -> SparkplugDevice:
        if topic.device not in self._devices:
            self._devices[topic.device] = SparkplugDevice(
                topic, self._clock, self._template_units, self._options, self._warnings
            )
        return self._devices[topic.device]
