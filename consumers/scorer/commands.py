"""Carries out the commands in a partition's log: those for one asset, deployments, and changes for a class."""

from collections.abc import Callable
from fnmatch import fnmatchcase

from consumers.scorer.cases import enter_case_change
from consumers.scorer.class_changes import with_class_change
from consumers.scorer.lanes.keeper import LaneKeeper
from consumers.scorer.outbox import Outbox
from consumers.scorer.partitions import OwnedPartition
from consumers.scorer.publishing import keep_or_forward, publish
from consumers.scorer.transfers import TransferRefused
from stream_ad.alarms.commands import Command
from stream_ad.alarms.records import Transition
from stream_ad.broker import Broker, Record
from stream_ad.errors import StreamAdError
from stream_ad.messages.commands import ModelPiece, SignedCommand
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.readings import check_name
from stream_ad.messages.snapshots import ClassChange
from stream_ad.monitoring.monitor import Monitor
from stream_ad.results import Results
from stream_ad.settings import Settings
from stream_ad.settings.changes import check_changes


class CommandExecutor:
    """Gives the Monitor each command at its place in the log.

    In a reread, what the partition itself keeps (pieces, changes for classes) is rebuilt from every record, since it
    was saved at the manifest's offset. Only the Monitor is spared what an asset's part of the snapshot includes.
    """

    def __init__(self, monitor: Monitor, lanes: LaneKeeper, broker: Broker, settings: Settings) -> None:
        self._monitor = monitor
        self._lanes = lanes
        self._broker = broker
        self._limits = settings.limits
        self._secret = settings.scorer.command_secret

    def execute(self, owned: OwnedPartition, record: Record, signed: SignedCommand, outbox: Outbox) -> None:
        """Act on one record. One that is unsigned or unreadable becomes a dead letter, and nothing of it is kept."""
        if signed.of_case:
            enter_case_change(owned, record, signed, self._secret, outbox)
            return
        asset = command_id = None  # a dead letter names as much of these as could be read
        try:
            command = signed.claimed()
            command_id = command.id
            check_name(command.asset, self._limits)
            asset = command.asset
            signed.verify(self._secret)
            transitions = self._carry_out(owned, record, command, signed.piece, outbox)
        except Unreadable as why:
            if owned.is_scoring:
                outbox.add_dead_letter(owned, record, why, asset=asset, command_id=command_id)
        else:
            publish(owned, transitions, outbox)

    def expire_transfers(self, owned: OwnedPartition, record: Record, outbox: Outbox) -> None:
        """Refuse the deployments whose next piece is overdue at this record's time."""
        for transfer in owned.transfers.expire(record.time_ms):
            publish(owned, self._refuse_transfer(owned, record, transfer.command, transfer.why_expired), outbox)

    def configure_new_asset(self, owned: OwnedPartition, record: Record, asset: str) -> list[Transition]:
        """Give an asset the changes that its classes had before this, its first record."""
        if not owned.class_changes or len(self._monitor.assets) >= self._limits.assets:
            return []
        commands = [change.for_asset(asset) for change in owned.class_changes if fnmatchcase(asset, change.pattern)]
        return [transition for command in commands for transition in self._apply(owned, record, command)]

    def _carry_out(
        self, owned: OwnedPartition, record: Record, command: Command, piece: ModelPiece | None, outbox: Outbox
    ) -> list[Transition]:
        if command.action == "configure" and command.pattern is not None:
            return self._change_class(owned, record, ClassChange.model_validate(command, from_attributes=True))
        if not keep_or_forward(self._broker, owned, record, command.asset, outbox):
            return []
        if piece:
            return self._collect(owned, record, command, piece)
        if command.action == "export" and command.id not in owned.handled_commands:
            owned.note_handled(command.id)
            owned.request_snapshot()
        return self._apply(owned, record, command)

    def _change_class(self, owned: OwnedPartition, record: Record, change: ClassChange) -> list[Transition]:
        """Configure each asset that matches, and keep the change for those to come."""
        if change.id in owned.handled_commands:
            return []
        try:
            check_changes(change.settings)
        except StreamAdError as error:
            raise Unreadable("settings", str(error)) from error
        owned.class_changes = with_class_change(owned.class_changes, change)
        owned.note_handled(change.id)
        owned.request_snapshot()  # its manifest tells the sender that this partition is done
        commands = [change.for_asset(asset) for asset in sorted(owned.assets) if fnmatchcase(asset, change.pattern)]
        return [transition for command in commands for transition in self._apply(owned, record, command)]

    def _collect(self, owned: OwnedPartition, record: Record, command: Command, piece: ModelPiece) -> list[Transition]:
        """Keep a piece of a model, and deploy the model with its last."""
        if command.id in owned.handled_commands:
            return []
        try:
            model = owned.transfers.add(command, piece, record.time_ms, self._limits)
        except TransferRefused as reason:
            return self._refuse_transfer(owned, record, command, str(reason))
        if model is None:
            return []
        owned.note_handled(command.id)
        if command.asset in owned.assets:
            return self._apply(owned, record, command, model)
        return self._deploy_to_new_asset(owned, record, command, model)

    def _deploy_to_new_asset(
        self, owned: OwnedPartition, record: Record, command: Command, model: bytes
    ) -> list[Transition]:
        """Its classes' changes come first, as for any other asset. A refusal leaves no asset behind."""
        configured = self.configure_new_asset(owned, record, command.asset)
        deployed = self._apply(owned, record, command, model)
        if configured and deployed and deployed[-1].event == "refused":
            self._monitor.forget([command.asset])
            owned.assets.discard(command.asset)
            return self._monitor.refuse(command, record.time_ms, deployed[-1].note)
        return configured + deployed

    def _refuse_transfer(
        self, owned: OwnedPartition, record: Record, command: Command, reason: str
    ) -> list[Transition]:
        owned.note_handled(command.id)
        if owned.snapshot_includes(command.asset, record):
            return []
        return self._act(record, command, lambda monitor: monitor.refuse(command, record.time_ms, reason))

    def _apply(
        self, owned: OwnedPartition, record: Record, command: Command, model: bytes | None = None
    ) -> list[Transition]:
        if owned.snapshot_includes(command.asset, record):
            return []
        transitions = self._act(record, command, lambda monitor: monitor.apply(command, record.time_ms, model), model)
        if command.action == "retire" and command.asset in self._lanes:
            self._lanes.await_retirement(command.asset)
        if command.asset in self._monitor.assets:
            owned.assets.add(command.asset)
        else:
            owned.assets.discard(command.asset)
        return transitions

    def _act(
        self,
        record: Record,
        command: Command,
        action: Callable[[Monitor], list[Transition]],
        model: bytes | None = None,
    ) -> list[Transition]:
        """Have the Monitor that holds a command's asset act on it. A lane publishes the transitions by itself."""
        results = self._lanes.act(
            record, [command.asset], lambda monitor, _: Results(transitions=action(monitor)), size=len(model or b"")
        )
        return results.transitions
