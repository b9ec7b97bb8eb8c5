import json

import numpy as np
import pytest

from stream_ad import Settings, StreamAdError
from stream_ad.cli.sources import parse_sources
from stream_ad.recordings.reader import read_recordings

DAYS = range(1, 10)
FILES = {
    "wide.csv": "time,flow,fault\n" + "".join(f"2024-01-0{day},{day},{day % 2}\n" for day in reversed(DAYS)),
    "long.csv": "time,tag,value\n"
    + "".join(f"2024-01-0{day},flow,{day}\n2024-01-0{day},fault,{day % 2}\n" for day in DAYS),
    "messages.jsonl": "".join(
        json.dumps({"asset": "pump", "time": f"2024-01-0{day}T00:00:00Z", "values": {"flow": day, "fault": day % 2}})
        + "\n"
        for day in DAYS
    ),
}


def read(path, start, end, labels=None, **settings):
    settings = Settings(**settings)
    with read_recordings(parse_sources([path], settings, start, end), settings, labels) as recordings:
        return {
            asset: list(track.chunks(100)) for asset, track in recordings.assets.items()
        }, recordings.source_warnings


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("start", "end", "days"),
    [("2024-01-03", "2024-01-06", [3, 4, 5]), ("2024-01-08", None, [8, 9]), (None, "2024-01-02", [1])],
)
def test_only_the_span_is_read_and_labels_keep_their_rows(tmp_path, small_batches, name, start, end, days):
    (tmp_path / name).write_text(FILES[name])
    assets, warnings = read(tmp_path / name, start, end, "fault")
    (chunks,) = assets.values()
    assert np.concatenate([chunk.values[:, 0] for chunk in chunks]).tolist() == days
    assert np.concatenate([chunk.labels for chunk in chunks]).tolist() == [day % 2 for day in days]
    assert not warnings


@pytest.mark.parametrize("name", FILES)
def test_an_empty_span_is_told_what_is_recorded(tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    with pytest.raises(
        StreamAdError, match=r"no reading at or after 2025-01-01.* 2024-01-01T00:00:00Z to 2024-01-09T00:00:00Z"
    ):
        read(tmp_path / name, "2025-01-01", None, "fault")


def test_the_span_is_in_the_recordings_zone(tmp_path):
    (tmp_path / "a.csv").write_text("time,flow\n2024-01-01 23:30,1\n2024-01-02 00:00,2\n")
    assets, _ = read(tmp_path, "2024-01-02", None, recording={"timezone": "Asia/Tokyo"})
    assert assets["a"][0].values.tolist() == [[2]]


def test_an_asset_outside_the_span_is_reported_but_not_a_file_of_one_within_it(tmp_path):
    (tmp_path / "january.csv").write_text("time,asset,flow\n2024-01-01,a,1\n2024-01-01,b,Bad\n")
    (tmp_path / "march.csv").write_text("time,asset,flow\n2024-03-01,a,3\n")
    assets, warnings = read(tmp_path, "2024-02-01", None)
    assert list(assets) == ["a"]
    assert warnings == ["b: left out: it has no reading at or after 2024-02-01T00:00:00Z"]


def test_a_tag_keeps_the_value_that_it_got_before_the_span(tmp_path):
    lines = ["time,tag,value", "2024-01-01 00:00:00,valve,7", *(f"2024-01-01 00:00:0{s},flow,{s}" for s in range(4))]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assets, _ = read(tmp_path, "2024-01-01T00:00:02", None)
    assert np.sort(assets["a"][0].values).tolist() == [[2, 7], [3, 7]]
