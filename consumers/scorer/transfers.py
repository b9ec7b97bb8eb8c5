"""Collects the pieces of the models that are being deployed to a partition's assets."""

from dataclasses import dataclass, field

from stream_ad.alarms.commands import Command
from stream_ad.errors import StreamAdError
from stream_ad.messages.commands import ModelPiece
from stream_ad.settings.limits import LimitSettings
from stream_ad.wording import duration

PATIENCE_MS = 60_000  # for a transfer's next piece, by the log's clock

# What may be under way in one partition at once.
_MOST_TRANSFERS = 16
_MOST_FULL_SIZED = 2


class TransferRefused(StreamAdError):
    """Why a model's pieces are not collected."""


@dataclass
class ModelTransfer:
    """A deployment whose model is on its way."""

    command: Command
    count: int  # of its pieces
    size: int
    heard_ms: int  # when its latest new piece was appended
    pieces: dict[int, bytes] = field(default_factory=dict)  # by index
    received_bytes: int = 0

    @property
    def why_expired(self) -> str:
        return (
            f"the model is incomplete: {len(self.pieces):,} of its {self.count:,} pieces came, "
            f"and then none for {duration(PATIENCE_MS)}"
        )


class ModelTransfers:
    """A partition's unfinished transfers. No snapshot holds them, so none may begin while there are any."""

    def __init__(self) -> None:
        self._by_id: dict[str, ModelTransfer] = {}

    def __len__(self) -> int:
        return len(self._by_id)

    def add(self, command: Command, piece: ModelPiece, clock_ms: int, limits: LimitSettings) -> bytes | None:
        """Keep a piece whose signature is right, and return the model if that makes it whole.

        A transfer is over once it has given its model, or has raised `TransferRefused`.
        """
        if command.id not in self._by_id:
            self._check_room(piece.size, limits)
            self._by_id[command.id] = ModelTransfer(command, piece.count, piece.size, clock_ms)
        transfer = self._by_id[command.id]
        if piece.index in transfer.pieces or piece.count != transfer.count:
            return None  # a copy, which may have been cut otherwise
        transfer.pieces[piece.index] = piece.data
        transfer.received_bytes += len(piece.data)
        transfer.heard_ms = clock_ms
        if transfer.received_bytes > transfer.size:
            del self._by_id[command.id]
            raise TransferRefused(f"the model is damaged: its pieces hold more than its {transfer.size:,} bytes")
        if len(transfer.pieces) < transfer.count:
            return None
        del self._by_id[command.id]
        return b"".join(transfer.pieces[index] for index in range(transfer.count))

    def expire(self, clock_ms: int) -> list[ModelTransfer]:
        """End the transfers whose next piece is overdue, and return them."""
        overdue = [transfer for transfer in self._by_id.values() if clock_ms - transfer.heard_ms > PATIENCE_MS]
        for transfer in overdue:
            del self._by_id[transfer.command.id]
        return overdue

    def _check_room(self, size: int, limits: LimitSettings) -> None:
        if size > limits.model_bytes:
            raise TransferRefused(f"the model has {size:,} bytes, and limits.model_bytes is {limits.model_bytes:,}")
        promised_bytes = size + sum(transfer.size for transfer in self._by_id.values())
        if len(self) >= _MOST_TRANSFERS or promised_bytes > _MOST_FULL_SIZED * limits.model_bytes:
            raise TransferRefused("too many other models are on their way to this partition; deploy it again later")
