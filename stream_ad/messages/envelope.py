"""What the formats have in common: a version, and the error for a message that cannot be read."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from stream_ad.errors import StreamAdError
from stream_ad.settings import describe_validation_error

_REASON_CHARACTERS = 400


class Unreadable(StreamAdError):
    """A message that will never be valid. `rule` is one of a few short names to count by."""

    def __init__(self, rule: str, reason: str | ValidationError) -> None:
        text = reason if isinstance(reason, str) else describe_validation_error(reason)
        super().__init__(text if len(text) <= _REASON_CHARACTERS else text[:_REASON_CHARACTERS] + "...")
        self.rule = rule


class Versioned(BaseModel):
    """A JSON message. Fields may be added within a version, and a reader skips those that it does not know."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    version: Literal[1] = 1

    def encode(self) -> bytes:
        return self.model_dump_json().encode()

    @classmethod
    def decode(cls, value: bytes | None) -> Self:
        try:
            return cls.model_validate_json(value or b"")
        except ValidationError as error:
            raise Unreadable("format", error) from error
