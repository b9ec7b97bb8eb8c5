"""Sends an engineer's commands to the scorers, and waits for what becomes of them."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import SecretStr

from stream_ad.alarms.commands import Command
from stream_ad.alarms.records import Transition
from stream_ad.broker import Broker, Partition, Record, Topic
from stream_ad.broker.sending import class_change_messages, command_messages
from stream_ad.errors import StreamAdError
from stream_ad.live.topics import POLL_S, read_to_end
from stream_ad.messages import alarms
from stream_ad.messages.dead_letters import DeadLetter
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.snapshots import Manifest
from stream_ad.settings import Settings

_JOURNAL_S = 30  # to read entries that are known to be committed


def command_secret(settings: Settings) -> SecretStr:
    """What commands are signed with. Ask for it before anything is sent."""
    if settings.scorer.command_secret is None:
        raise StreamAdError("set STREAM_AD_SCORER__COMMAND_SECRET to the scorers' command secret; nothing was sent")
    return settings.scorer.command_secret


@dataclass
class CommandOutcome:
    """What has been heard of one command."""

    command: Command
    entries: dict[str, Transition] = field(default_factory=dict)  # in the journal, the first of each asset
    letter: DeadLetter | None = None  # if a scorer refused the message itself
    manifests: dict[int, Manifest] = field(default_factory=dict)  # by partition, of snapshots taken after it

    @property
    def answered(self) -> bool:
        return bool(self.entries or self.letter)

    @property
    def applied(self) -> bool:
        """Whether every asset that has answered took it, and there is one."""
        return bool(self.entries) and all(entry.event == "applied" for entry in self.entries.values())


class CommandWatch:
    """Follows the topics in which scorers answer these commands. Make it before they are sent."""

    def __init__(self, broker: Broker, commands: Iterable[Command]) -> None:
        self.outcomes = {command.id: CommandOutcome(command) for command in commands}
        self._broker = broker
        self._journal_starts = broker.ends(Topic.alarms)
        self._starts = self._journal_starts | broker.ends(Topic.dead_letters) | broker.ends(Topic.manifests)

    def wait(self, is_complete: Callable[[CommandOutcome], bool], wait_s: float) -> None:
        """Read until every outcome is complete, or the time is over."""
        deadline = time.monotonic() + wait_s
        with self._broker.read(self._starts) as reader:
            while not all(map(is_complete, self.outcomes.values())) and time.monotonic() < deadline:
                for partition, records in reader.poll(POLL_S).items():
                    for record in records:
                        self._note(partition, record)

    def read_whole_journal(self) -> None:
        """Take in every entry that is committed by now, since another topic can be read ahead of the journal."""
        for partition, record in read_to_end(self._broker, self._journal_starts, time.monotonic() + _JOURNAL_S):
            self._note(partition, record)

    def _note(self, partition: Partition, record: Record) -> None:
        with suppress(Unreadable):
            if partition.topic == Topic.alarms:
                self._note_entry(alarms.decode(record.value))
            elif partition.topic == Topic.dead_letters:
                self._note_letter(DeadLetter.decode(record.value))
            else:
                self._note_manifest(partition.number, Manifest.decode(record.value))

    def _note_entry(self, entry: Transition) -> None:
        """A command may change several of an asset's alarms. The entry with its note is the one to keep."""
        if entry.command and (outcome := self.outcomes.get(entry.command.id)):
            first = outcome.entries.setdefault(entry.alarm.asset, entry)
            if entry.note and not first.note:
                outcome.entries[entry.alarm.asset] = entry

    def _note_letter(self, letter: DeadLetter) -> None:
        """A message that was too large for the scorer was not decoded, so its letter names no command."""
        for command_id, outcome in self.outcomes.items():
            undecoded = letter.command_id is None and command_id.encode() in (letter.value or b"")
            if undecoded or letter.command_id == command_id:
                outcome.letter = outcome.letter or letter

    def _note_manifest(self, partition: int, manifest: Manifest) -> None:
        for command_id in self.outcomes.keys() & manifest.handled_commands:
            self.outcomes[command_id].manifests[partition] = manifest


def ask(broker: Broker, command: Command, secret: SecretStr, wait_s: float) -> CommandOutcome:
    """Send a command for one asset, and wait for its answer."""
    watch = CommandWatch(broker, [command])
    broker.send(command_messages([command], secret))
    watch.wait(lambda outcome: outcome.answered, wait_s)
    return watch.outcomes[command.id]


def change_class(broker: Broker, command: Command, secret: SecretStr, wait_s: float) -> CommandOutcome:
    """Send a change for a class, and wait for every partition's manifest, since some may have nothing to journal."""
    watch = CommandWatch(broker, [command])
    broker.send(class_change_messages(command, secret, broker.partitions))
    watch.wait(lambda outcome: bool(outcome.letter) or len(outcome.manifests) == broker.partitions, wait_s)
    watch.read_whole_journal()
    return watch.outcomes[command.id]
