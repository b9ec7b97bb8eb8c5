"""The topic of dead letters: messages from the topic of readings that were refused, each with its reason."""

from stream_ad.messages.envelope import Versioned


class DeadLetter(Versioned):
    """A refused message, with where it was and why it was refused. In JSON, `key` and `value` are URL-safe base64."""

    partition: int  # where the message was
    offset: int
    former_readings: int = 0  # how often the topic had been created again, since offsets then start anew
    time_ms: int  # when it was appended there
    rule: str  # a short name to count by
    reason: str
    asset: str | None = None  # if it could be read
    command_id: str | None = None  # if it was a command
    key: bytes | None = None
    value: bytes | None = None
    truncated: bool = False  # too large to keep whole, so it cannot be sent again

    def cut_to(self, encoded_bytes: int) -> "DeadLetter":
        """The letter with only as much of its message as lets it be encoded in this size."""
        room = encoded_bytes - len(self.model_copy(update={"value": b""}).encode())
        kept_bytes = max(room, 0) // 4 * 3  # base64 makes four of three
        return self.model_copy(update={"value": (self.value or b"")[:kept_bytes], "truncated": True})

    @property
    def id(self) -> str:
        place = f"{self.partition}:{self.offset}"
        return f"{place}:{self.former_readings}" if self.former_readings else place
