"""The topics of state and manifests: a partition's snapshot, in parts of a few assets each.

Each part is taken at its own offset, so scoring goes on while a snapshot is written. A part is a JSON line that lists
its assets, followed by the Monitor's snapshot of them, and is cut into pieces that fit a message.
"""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json, to_json

from stream_ad.alarms.commands import Command
from stream_ad.errors import StreamAdError
from stream_ad.messages.envelope import Unreadable, Versioned
from stream_ad.messages.recreations import Recreation

PIECE_BYTES = 900_000

_RESCUE_PREFIX = b"rescue/"


class SnapshotPart(BaseModel):
    """A manifest's entry for one part: where it was taken, how many assets and pieces it has, and its checksum."""

    offset: int  # its assets have seen every record before this one
    assets: int
    pieces: int
    sha256: str


class ClassChange(BaseModel):
    """A change of settings for every asset that matches a pattern, with the fields of the command that made it."""

    id: str
    issued_ms: int
    pattern: str
    settings: dict[str, Any]
    user: str
    reason: str

    def for_asset(self, asset: str) -> Command:
        """The command by which one asset of the class takes it."""
        return Command(asset=asset, action="configure", **self.model_dump())


class _ManifestVersion(BaseModel):
    """The one field that manifests of every version have."""

    version: int


class Manifest(Versioned):
    """The list of a snapshot's parts. A snapshot exists once its manifest is committed."""

    generation: str  # a random id, with which the keys of its pieces begin
    partitions: int  # decides which assets belong to the partition
    offset: int  # in the readings, where reading again must begin
    state_offset: int  # in the state, at or before the first piece
    parts: list[SnapshotPart]

    # These are as they stood at `offset`.
    assets: list[str] | None = None  # None if they are too many to list, or an earlier release wrote it
    class_changes: list[ClassChange] = Field(default_factory=list)  # oldest first
    handled_commands: list[str] = Field(default_factory=list)  # ids of recent deployments, exports and class changes
    clock_ms: int | None = None  # the append time of the record before it

    # An offset holds only in the topic that it was taken from. The first release wrote none of these.
    topic_ids: dict[str, str] = Field(default_factory=dict)  # by the topic's name without the prefix
    former_readings: int = 0  # how many topics of readings the partition had before this one
    recreations: list[Recreation] = Field(default_factory=list)  # the latest of each topic

    @property
    def progress(self) -> tuple[int, int]:
        """Orders a partition's snapshots by how much of its readings they have seen."""
        return self.former_readings, self.offset

    @classmethod
    def empty(cls, partitions: int = 0, topic_ids: Mapping[Any, str] | None = None) -> "Manifest":
        """That of a partition that has seen nothing."""
        ids = dict(topic_ids or {})
        return cls(generation="", partitions=partitions, offset=0, state_offset=0, parts=[], topic_ids=ids)

    @classmethod
    def decode(cls, value: bytes | None) -> "Manifest":
        """Raises `Unreadable` if it is damaged. A newer one, which must be kept, raises a plain `StreamAdError`."""
        with suppress(ValidationError):
            version = _ManifestVersion.model_validate_json(value or b"").version
            if version > 1:
                raise StreamAdError(f"its manifest has version {version}, which needs a newer stream-ad")
        return super().decode(value)


def piece_keys(generation: str, part_index: int, part: SnapshotPart) -> list[bytes]:
    """The keys of a part's pieces in the topic of state, in order."""
    return [f"{generation}/{part_index}/{piece}".encode() for piece in range(part.pieces)]


def rescue_key(name: str) -> bytes:
    """The key in the topic of state of a manifest that was written outside a transaction, as a last resort."""
    return _RESCUE_PREFIX + name.encode()


def is_rescue_key(key: bytes) -> bool:
    return key.startswith(_RESCUE_PREFIX)


def cut_into_pieces(assets: Sequence[str], snapshot: bytes, offset: int) -> tuple[SnapshotPart, list[bytes]]:
    """Make a part of the Monitor's snapshot of some assets. Returns its entry for the manifest, and its pieces."""
    whole = to_json(assets) + b"\n" + snapshot
    pieces = [whole[start : start + PIECE_BYTES] for start in range(0, len(whole), PIECE_BYTES)]
    checksum = hashlib.sha256(whole).hexdigest()
    part = SnapshotPart(offset=offset, assets=len(assets), pieces=len(pieces), sha256=checksum)
    return part, pieces


def join_pieces(part: SnapshotPart, pieces: Sequence[bytes]) -> tuple[list[str], bytes]:
    """The part's assets, and the Monitor's snapshot of them. Raises `Unreadable` if a piece is damaged."""
    whole = b"".join(pieces)
    if hashlib.sha256(whole).hexdigest() != part.sha256:
        raise Unreadable("checksum", "its checksum is wrong")
    assets, _, snapshot = whole.partition(b"\n")
    return from_json(assets), snapshot
