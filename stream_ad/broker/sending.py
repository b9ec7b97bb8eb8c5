"""Readings and commands as messages for their assets' partitions, ready for `Broker.send`."""

from collections.abc import Iterable, Iterator

from pydantic import SecretStr

from stream_ad.alarms.commands import Command
from stream_ad.broker.interface import Message
from stream_ad.broker.topics import Topic
from stream_ad.cases.records import CaseChange
from stream_ad.messages import cases
from stream_ad.messages.commands import SignedCommand, sign_in_pieces
from stream_ad.messages.readings import encode
from stream_ad.readings import Readings
from stream_ad.settings.limits import LimitSettings


def reading_messages(readings: Readings, limits: LimitSettings) -> list[Message]:
    """One message for each window, or several for a window that is too large for one."""
    return [Message(Topic.readings, key, value) for key, value in encode(readings, limits)]


def command_messages(commands: Iterable[Command], secret: SecretStr) -> list[Message]:
    """One signed message for each command. It goes among its asset's readings, which fixes when it applies."""
    return [
        Message(Topic.readings, command.asset.encode(), SignedCommand.sign(command, secret).encode())
        for command in commands
    ]


def case_messages(changes: Iterable[CaseChange], secret: SecretStr) -> list[Message]:
    """One signed message for each change of a case. A scorer verifies it, and enters it in the topic of cases."""
    return [Message(Topic.readings, change.case_id.encode(), cases.sign(change, secret).encode()) for change in changes]


def deployment_messages(command: Command, model: bytes, secret: SecretStr, limits: LimitSettings) -> Iterator[Message]:
    """One signed message for each piece of the model. The deployment applies at the last."""
    for signed in sign_in_pieces(command, model, secret, limits.message_bytes):
        yield Message(Topic.readings, command.asset.encode(), signed.encode())


def class_change_messages(command: Command, secret: SecretStr, partitions: int) -> list[Message]:
    """The same signed message for every partition, since any may have assets of the class."""
    value = SignedCommand.sign(command, secret).encode()
    return [Message(Topic.readings, None, value, partition) for partition in range(partitions)]
