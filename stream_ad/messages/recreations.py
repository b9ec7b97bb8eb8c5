"""That a topic was deleted and created again, as manifests and heartbeats tell it, and what it may have cost."""

from pydantic import BaseModel, ConfigDict

from stream_ad.wording import instant

SHOWN_FOR_MS = 86_400_000

_LOSSES = {
    "scores": "Results that the writer had not yet stored are missing from the trends.",
    "alarms": (
        "Entries that the writer or the notifier had not yet read are missing from the history, or were never sent. "
        "The last entry of each standing alarm is written again."
    ),
    "current-alarms": "It is filled again from the journal.",
    "cases": "Cases and their journal are lost, unless a console was running, which writes them again.",
    "heartbeats": "Nothing is lost.",
    "dead-letters": "The refused messages that it held cannot be sent again.",
}
_SNAPSHOTS_LOST = (
    "Unless a scorer was running and saved them anew, models are rebuilt from the readings that Kafka still has, "
    "and older deployments and live changes must be repeated."
)


class Recreation(BaseModel):
    """One topic that a partition's scorer found to be another than the one that it knew."""

    model_config = ConfigDict(frozen=True)

    topic: str  # without the prefix
    noticed_ms: int
    known_until_ms: int | None = None  # the append time of the last reading that the models had seen

    @property
    def loses_anything(self) -> bool:
        """Whether operators need to know of it."""
        return self.topic not in ("heartbeats", "current-alarms")

    @property
    def sentence(self) -> str:
        """What happened, and what was or may have been lost."""
        happened = f"The topic of {self.topic} was deleted and created again, as found at {instant(self.noticed_ms)}."
        if self.topic != "readings":
            return f"{happened} {_LOSSES.get(self.topic, _SNAPSHOTS_LOST)}"
        since = "" if self.known_until_ms is None else f" after {instant(self.known_until_ms)}"
        return (
            f"{happened} Readings and commands that reached the old topic{since} may be lost; "
            "how many cannot be known. Backtest that time, and repeat the commands."
        )
