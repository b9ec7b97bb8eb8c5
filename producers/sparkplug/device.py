"""One device of an edge node, or the node itself as the owner of its own metrics. Either is an asset."""

from collections.abc import Iterable, Iterator

from producers.log import RecurringWarnings
from producers.runtime.backfill import PastValue
from producers.sparkplug.datatypes import is_waveform
from producers.sparkplug.message import SparkplugMessage, stamp_ms
from producers.sparkplug.metrics import MetricSample, MetricTable
from producers.sparkplug.node_clock import NodeClock
from producers.sparkplug.options import SparkplugOptions
from producers.sparkplug.present_values import PresentValues
from producers.sparkplug.properties import TemplateUnits
from producers.sparkplug.topics import SparkplugTopic
from stream_ad.aligning.aligner import SUPERSEDED
from stream_ad.producer import TagValue

NO_OWN_TIME = "left out historical and retained values that have no time, or are long arrays"
FUTURE = "left out historical and retained values that are dated after their message was sent"
NARROW_TOPICS = "the topics leave out Sparkplug births or deaths, which name aliases and end unchanged values"


class SparkplugDevice:
    """Reads a device's messages, and keeps its present values apart from its past ones."""

    def __init__(
        self,
        topic: SparkplugTopic,
        clock: NodeClock,
        template_units: TemplateUnits,
        options: SparkplugOptions,
        warnings: RecurringWarnings,
    ) -> None:
        """`clock` and `template_units` are its node's."""
        self.is_born = False
        self.shows_birth = topic.shows_birth(options.is_subscribed)
        self.shows_death = topic.shows_death(options.is_subscribed)
        self.metrics = MetricTable(template_units, options.good_quality, warnings)
        self.values = PresentValues(topic.asset, options.repeat_ms, options.period_ms)
        self._clock = clock
        self._use_arrival_time = options.aligner.use_arrival_time
        self._warnings = warnings
        if not (self.shows_birth and self.shows_death):
            warnings.warn(NARROW_TOPICS, topic.asset)

    @property
    def entries(self) -> int:
        """How many names, aliases, units and values it remembers."""
        return self.metrics.entries + self.values.entries

    def receive(self, message: SparkplugMessage) -> Iterator[TagValue]:
        """Take a birth, data or a death whose turn has come."""
        sent_ms = self._clock.follow(message)
        if message.topic.kind == "DDEATH":
            yield from self.end(sent_ms)
            return
        samples = self.metrics.read(message)
        live = [sample for sample in samples if not sample.is_historical]
        if self._use_arrival_time:
            live = [sample._replace(time_ms=None) for sample in live]
        if message.topic.is_birth:
            self.is_born = True
            yield from self.values.begin(live, sent_ms)
        else:
            yield from self.values.change(live, sent_ms)
        yield from self._past([sample for sample in samples if sample.is_historical], message)

    def receive_outdated(self, message: SparkplugMessage) -> Iterator[TagValue]:
        """Take a message that says nothing of the present: a retained one, or one that later ones have overtaken."""
        return self._past(self.metrics.read(message), message)

    def end(self, died_ms: int) -> Iterator[TagValue]:
        self.is_born = False
        return self.values.end(died_ms)

    def forget_birth(self) -> None:
        self.is_born = False
        self.metrics.clear()
        self.values.stop_repeating()

    def _past(self, samples: Iterable[MetricSample], message: SparkplugMessage) -> Iterator[TagValue]:
        topic = str(message.topic)
        asset = message.topic.asset
        for sample in samples:
            stamped_ms = sample.time_ms or stamp_ms(message.payload)
            if stamped_ms is None or is_waveform(sample.value):
                self._warnings.drop(topic, NO_OWN_TIME, sample.sensor)
                continue
            time_ms = self._clock.corrected_ms(stamped_ms)
            if self._clock.is_future(time_ms, message):
                self._warnings.drop(topic, FUTURE, sample.sensor)
            elif self.values.has_replaced(time_ms):
                self._warnings.drop(topic, f"left out values {SUPERSEDED}", sample.sensor, quietly=True)
            else:
                yield PastValue((asset, sample.sensor), sample.value, time_ms)
