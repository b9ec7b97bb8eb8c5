"""The patterns file."""

import pickle

import numpy as np
import pytest
import safetensors.numpy

from stream_ad import StreamAdError
from stream_ad.learners.fleet.patterns import Patterns
from tests.patterns.pumps import FILE, LEVELS, SENSORS


def test_the_first_format_loads_and_survives_saving(tmp_path):
    patterns = Patterns.load(FILE)
    assert (patterns.sensors, patterns.totalisers) == (SENSORS, ("energy",))
    assert np.sort(patterns.means[:, :4], axis=0) == pytest.approx(LEVELS, rel=0.03)
    patterns.save(tmp_path / "again")
    assert Patterns.load(tmp_path / "again").digest == patterns.digest
    assert [path.name for path in tmp_path.iterdir()] == ["again"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], "checksum"),
        (lambda data: data.replace(b"flow", b"flaw"), "checksum"),
        (lambda data: data.replace(b'version\\": 1', b'version\\": 2'), "newer"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: b"", "not a patterns file"),
        (pickle.dumps, "not a patterns file"),
        (lambda data: safetensors.numpy.save({"means": np.zeros(3)}), "not a patterns file"),
    ],
)
def test_any_other_file_is_refused(tmp_path, change, message):
    with pytest.raises(StreamAdError, match="no patterns file"):
        Patterns.load(file := tmp_path / "other")
    file.write_bytes(change(FILE.read_bytes()))
    with pytest.raises(StreamAdError, match=message):
        Patterns.load(file)
