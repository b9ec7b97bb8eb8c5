"""What the reading of Sparkplug needs to know of the producer that it serves."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from producers.sparkplug.topics import IsSubscribed
from stream_ad.settings.aligner import AlignerSettings

REPEAT_S = 10.0
REORDER_S = 2.0
COPIED_SILENCE_S = 600.0  # after which whatever copies the messages to Kafka is taken to have stopped


@dataclass(frozen=True)
class SparkplugOptions:
    good_quality: tuple[str, ...] = ()
    aligner: AlignerSettings = field(default_factory=AlignerSettings)
    repeat_s: float = REPEAT_S
    reorder_s: float = REORDER_S
    longest_silence_s: float = math.inf  # of all nodes together, after which no value is repeated
    is_subscribed: IsSubscribed = lambda topic: True
    publish: Callable[[str, bytes], None] | None = None  # without it, no rebirth is requested
    why_no_requests: str = "none is requested without rebirth=true"

    @property
    def repeat_ms(self) -> int:
        """Values are repeated sooner than `repeat_s` if the aligner would not hold them for that long."""
        ages_s = [self.aligner.max_age_s, *(rule.max_age_s for rule in self.aligner.rules)]
        shortest_s = min([self.repeat_s, *(age_s / 2 for age_s in ages_s if age_s)])
        return max(1, round(shortest_s * 1000))

    @property
    def period_ms(self) -> int:
        return round((self.aligner.period_s or 1) * 1000)
