"""What the producer's thread hands to the runner."""

from dataclasses import dataclass, field
from threading import Event

from producers.waveforms.intake import WaveformPiece
from stream_ad.aligning.tag_values import TagValueColumns
from stream_ad.readings import Readings


@dataclass
class ProducedBatch:
    """What a producer has yielded since the last send."""

    readings: list[Readings] = field(default_factory=list)  # whole rows, which need no aligning
    tag_values: TagValueColumns = field(default_factory=TagValueColumns)
    past_values: TagValueColumns = field(default_factory=TagValueColumns)
    waveforms: list[WaveformPiece] = field(default_factory=list)
    receipts: list[Event] = field(default_factory=list)  # to be set once everything before them is safe
    size: int = 0  # its items and their values, by which its memory is bounded

    def add_readings(self, readings: Readings) -> None:
        self.readings.append(readings)
        self.size += len(readings.values)

    def add_waveforms(self, pieces: list[WaveformPiece]) -> None:
        self.waveforms += pieces
        self.size += sum(len(piece.samples) for piece in pieces)
