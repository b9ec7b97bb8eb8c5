"""The topic of dead letters: messages from the topic of readings that were refused, each with its reason."""

from stream_ad.messages.envelope import Versioned


class DeadLetter(Versioned):
    """A refused message, with where it was and why it was refused. In JSON, `key` and `value` are URL-safe base64."""

    partition: int  # where the message was
    offset: int
    time_ms: int  # when it was appended there
    rule: str  # a short name to count by
    reason: str
    asset: str | None = None  # if it could be read
    command_id: str | None = None  # if it was a command
    key: bytes | None = None
    value: bytes | None = None
    truncated: bool = False  # too large to keep whole, so it cannot be sent again

    @property
    def id(self) -> str:
        return f"{self.partition}:{self.offset}"
