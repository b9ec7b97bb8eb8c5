"""Commands, signed so that the right to send readings is not the right to silence alarms or to replace a model."""

import hmac
from collections.abc import Iterator
from operator import not_
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, SecretStr, ValidationError, model_validator

from stream_ad.alarms.commands import Command
from stream_ad.errors import StreamAdError
from stream_ad.messages.envelope import Unreadable, Versioned

_MOST_PIECES = 100_000
_LARGEST_PIECE_BYTES = 600_000  # so that a piece also fits the default `limits.message_bytes`


class ModelPiece(BaseModel):
    """A stretch of the model that a deployment brings. In JSON, `data` is URL-safe base64."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    index: int = Field(ge=0)
    count: int = Field(le=_MOST_PIECES)
    size: PositiveInt  # of the whole model, in bytes
    data: bytes

    @model_validator(mode="after")
    def _among_its_count(self) -> Self:
        if self.index >= self.count:
            raise ValueError("index must be below count")
        return self


class SignedCommand(Versioned):
    """A command with its signature. It travels on the topic of readings, keyed by its asset."""

    command: str  # the JSON text of a `Command`, so that the signature covers exact bytes
    signature: str = ""  # HMAC-SHA256 of that text and of the piece, in hex
    piece: ModelPiece | None = None  # a deployment's command comes once with each piece of its model
    of_case: bool = Field(False, exclude_if=not_)  # `command` is a `CaseChange` instead, and the key is its case

    @classmethod
    def sign(cls, command: Command, secret: SecretStr, piece: ModelPiece | None = None) -> "SignedCommand":
        text = command.model_dump_json()
        return cls(command=text, signature=signature_of(text, piece, secret), piece=piece)

    def encode(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()

    def claimed(self) -> Command:
        """The command that it carries, whose sender is unknown until `verify` has passed."""
        try:
            command = Command.model_validate_json(self.command)
        except ValidationError as error:
            raise Unreadable("format", error) from error
        if self.piece and command.action != "deploy":
            raise Unreadable("format", "only a deployment comes with a piece of a model")
        return command

    def verify(self, secret: SecretStr | None) -> None:
        """Raise `Unreadable` unless it was signed with this secret. Without a secret, no command passes."""
        if secret is None:
            raise Unreadable("signature", "commands are refused, because STREAM_AD_SCORER__COMMAND_SECRET is not set")
        if not hmac.compare_digest(self.signature.encode(), signature_of(self.command, self.piece, secret).encode()):
            raise Unreadable("signature", "the command is not signed with the scorer's command secret")


def sign_in_pieces(command: Command, model: bytes, secret: SecretStr, message_bytes: int) -> Iterator[SignedCommand]:
    """A deployment in as many pieces as it takes for each to be encoded in `message_bytes`."""
    widest_empty = ModelPiece(index=_MOST_PIECES - 1, count=_MOST_PIECES, size=len(model), data=b"")
    spare_bytes = message_bytes - len(SignedCommand.sign(command, secret, widest_empty).encode())
    piece_bytes = min(spare_bytes // 4 * 3, _LARGEST_PIECE_BYTES)  # base64 spells three bytes in four
    if piece_bytes * _MOST_PIECES < len(model):
        raise StreamAdError(f"limits.message_bytes is {message_bytes:,}, which leaves no room for a model's pieces")
    starts = range(0, len(model), piece_bytes)
    for index, start in enumerate(starts):
        piece = ModelPiece(index=index, count=len(starts), size=len(model), data=model[start : start + piece_bytes])
        yield SignedCommand.sign(command, secret, piece)


def signature_of(text: str, piece: ModelPiece | None, secret: SecretStr) -> str:
    """One signature covers both, so that a piece can be neither moved to another command nor taken off its own."""
    signed = text.encode()
    if piece:
        signed += f"\n{piece.index} {piece.count} {piece.size}\n".encode() + piece.data
    return hmac.new(secret.get_secret_value().encode(), signed, "sha256").hexdigest()
