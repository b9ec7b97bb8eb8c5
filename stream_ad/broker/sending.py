"""Readings and commands as messages for their assets' partitions, ready for `Broker.send`."""

from collections.abc import Iterable

from pydantic import SecretStr

from stream_ad.alarms.commands import Command
from stream_ad.broker.interface import Message
from stream_ad.broker.topics import Topic
from stream_ad.messages.commands import SignedCommand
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
