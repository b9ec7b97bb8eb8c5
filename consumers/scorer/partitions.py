"""What a scorer knows about a partition that it owns."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from consumers.scorer.backlog import BacklogEntry
from consumers.scorer.published_alarms import PublishedAlarms
from consumers.scorer.transfers import ModelTransfers
from consumers.scorer.unpublished import UnpublishedOffsets
from stream_ad.broker import Partition, Record, Topic
from stream_ad.messages.recreations import Recreation
from stream_ad.messages.snapshots import ClassChange
from stream_ad.messages.waiting import WaitingAssets

_REMEMBERED_COMMANDS = 1000


class PartitionPhase(Enum):
    """The stages of taking a partition over, in their order."""

    loading = auto()  # its snapshot is being restored
    rereading = auto()  # the records after the snapshot are scored in silence, since their results are published
    scoring = auto()


@dataclass(eq=False)
class OwnedPartition:
    """A partition's assets, backlog and offsets, for as long as one assignment of it to this scorer lasts."""

    partition: int
    tenure: int  # of that assignment; see `Consumer.assignment`
    phase: PartitionPhase = PartitionPhase.loading
    assets: set[str] = field(default_factory=set)
    published_alarms: PublishedAlarms = field(default_factory=PublishedAlarms)

    transfers: ModelTransfers = field(default_factory=ModelTransfers)
    class_changes: list[ClassChange] = field(default_factory=list)  # oldest first
    handled_commands: list[str] = field(default_factory=list)  # as in `Manifest`

    topic_ids: Mapping[Topic, str] = field(default_factory=dict)  # of the topics that its offsets are in
    former_readings: int = 0  # as in `Manifest`
    recreations: list[Recreation] = field(default_factory=list)  # likewise; replaced whole, for the heartbeats

    backlog: deque[BacklogEntry] = field(default_factory=deque)  # polled, but not yet given to the Monitor
    position: int = 0  # the Monitor has seen every record before this offset
    reread_end: int = 0  # former owners have published the results of every record before this offset
    clock_ms: int | None = None  # the time of the last record that the Monitor has seen
    lag: int = 0  # records that wait, in the log, the backlog or a lane
    waiting: WaitingAssets = field(default_factory=WaitingAssets)  # replaced whole, for the heartbeats
    unpublished: UnpublishedOffsets = field(default_factory=UnpublishedOffsets)

    saved_ms: int | None = None  # the time of the last snapshot, or else of the first record
    requested_offset: int = 0  # a snapshot stays due until one has begun here or later
    snapshot_offsets: dict[str, int] = field(default_factory=dict)  # while rereading: where each asset was saved
    state_keys: set[bytes] = field(default_factory=set)  # in the topic of state; the next snapshot deletes them

    def in_topic(self, topic: Topic) -> Partition:
        return Partition(topic, self.partition)

    @property
    def readings(self) -> Partition:
        return self.in_topic(Topic.readings)

    @property
    def is_scoring(self) -> bool:
        """Whether it is fully taken over, so that its results are published."""
        return self.phase is PartitionPhase.scoring

    @property
    def offset_to_commit(self) -> int:
        """A lane may publish while its partition is still reread, which must not take the group's offset back."""
        return max(self.position, self.reread_end)

    @property
    def next_record(self) -> Record:
        """The first record of the backlog, which must not be empty."""
        return self.backlog[0].records[0]

    def next_entry(self) -> BacklogEntry | None:
        """The first entry of the backlog. None if it is empty, or if the reread must be ended first."""
        if self.backlog and (self.is_scoring or self.next_record.offset < self.reread_end):
            return self.backlog[0]
        return None

    def advance_past(self, record: Record) -> None:
        self.position = record.offset + 1
        self.clock_ms = record.time_ms

    def snapshot_includes(self, asset: str, record: Record) -> bool:
        """Whether the asset was restored from a snapshot that had already seen this record."""
        return record.offset < self.snapshot_offsets.get(asset, 0)

    def make_snapshot_due(self) -> None:
        """Have a snapshot taken as soon as the partition is scoring, however recent the last one is."""
        self.saved_ms = 0

    def request_snapshot(self) -> None:
        """Have a snapshot taken that includes all records so far, which one that is under way does not."""
        self.requested_offset = self.position
        self.make_snapshot_due()

    def note_handled(self, command_id: str) -> None:
        self.handled_commands.append(command_id)
        del self.handled_commands[:-_REMEMBERED_COMMANDS]

    def saved_before(self, time_s: float) -> bool:
        """Whether its last snapshot is older than this time, in seconds since 1970, or it has none."""
        return (self.saved_ms or 0) < time_s * 1000
