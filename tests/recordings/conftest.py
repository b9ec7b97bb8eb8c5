from dataclasses import dataclass

import numpy as np
import pytest

from stream_ad import Settings
from stream_ad.recordings.inspection import describe
from stream_ad.recordings.reader import read_recordings
from stream_ad.wording import instant


@dataclass
class Asset:
    sensors: tuple
    times: list
    values: np.ndarray
    units: dict


@dataclass
class Read:
    assets: dict
    warnings: str
    inspected: str

    @property
    def only(self):
        (asset,) = self.assets.values()
        return asset


@pytest.fixture
def read(tmp_path):
    """Reads text, bytes or a path with some `[recording]` settings."""

    def read(content, name="pump.csv", settings=None, **recording):
        path = content
        if isinstance(content, str | bytes):
            (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        with read_recordings([path], settings or Settings(recording=recording)) as recordings:
            assets = {}
            for asset, track in recordings.assets.items():
                chunks = list(track.chunks(50))
                times = [instant(time) for chunk in chunks for time in chunk.times_ms]
                values = np.concatenate([chunk.values for chunk in chunks])
                assets[asset] = Asset(track.sensors, times, values, track.units)
            return Read(assets, "\n".join(recordings.warnings), "\n".join(describe(recordings, width=1000)))

    return read


@pytest.fixture
def small_batches(monkeypatch):
    """A batch is a line or two, so that small files cross every boundary."""
    monkeypatch.setattr("stream_ad.recordings.formats.delimited.BATCH_CHARACTERS", 120)
