"""Operators' commands, signed so that the right to send readings is not the right to silence alarms."""

import hmac

from pydantic import SecretStr, ValidationError

from stream_ad.alarms.commands import Command
from stream_ad.messages.envelope import Unreadable, Versioned


class SignedCommand(Versioned):
    """A command with its signature. It travels on the topic of readings, keyed by its asset."""

    command: str  # the JSON text of a `Command`, so that the signature covers exact bytes
    signature: str = ""  # HMAC-SHA256 of that text, in hex

    @classmethod
    def sign(cls, command: Command, secret: SecretStr) -> "SignedCommand":
        text = command.model_dump_json()
        return cls(command=text, signature=_signature(text, secret))

    def claimed(self) -> Command:
        """The command that it carries, whose sender is unknown until `verify` has passed."""
        try:
            return Command.model_validate_json(self.command)
        except ValidationError as error:
            raise Unreadable("format", error) from error

    def verify(self, secret: SecretStr | None) -> None:
        """Raise `Unreadable` unless it was signed with this secret. Without a secret, no command passes."""
        if secret is None:
            raise Unreadable("signature", "commands are refused, because STREAM_AD_SCORER__COMMAND_SECRET is not set")
        if not hmac.compare_digest(self.signature.encode(), _signature(self.command, secret).encode()):
            raise Unreadable("signature", "the command is not signed with the scorer's command secret")


def _signature(text: str, secret: SecretStr) -> str:
    return hmac.new(secret.get_secret_value().encode(), text.encode(), "sha256").hexdigest()
