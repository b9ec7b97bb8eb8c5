import numpy as np
import polars as pl
import pytest

from stream_ad import Settings
from stream_ad.errors import StreamAdError
from stream_ad.recordings.reader import read_recordings
from tests.recordings.waveforms.signals import START, clock, column, steps

RATE_HZ = 2048
SECONDS = np.arange(2 * RATE_HZ) / RATE_HZ
X = steps(RATE_HZ, 1, 2)


def stamps(seconds=SECONDS, unit="us"):
    times = np.datetime64(START, "us") + np.rint(seconds * 1e6).astype("timedelta64[us]")
    return np.datetime_as_string(times, unit)


def csv(**columns):
    return pl.DataFrame(columns).write_csv()


DATED = {
    "ISO": lambda: csv(time=stamps(), x=X),
    "milliseconds": lambda: csv(time=stamps(unit="ms"), x=X),
    "day first": lambda: csv(time=[f"14.03.2026 {time[11:]}" for time in stamps()], x=X),
    "two columns": lambda: csv(date=["2026-03-14"] * len(X), time=[time[11:] for time in stamps()], x=X),
    "seconds since 1970": lambda: csv(timestamp=1_773_475_200 + SECONDS, x=X),
    "nanoseconds since 1970": lambda: csv(ts=1_773_475_200 * 10**9 + np.int64(SECONDS * 1e9), x=X),
    "newest first": lambda: csv(time=stamps()[::-1], x=X[::-1]),
    "long": lambda: csv(time=np.repeat(stamps(), 2), tag=["x", "y"] * len(X), value=np.repeat(X, 2)),
    "a start above the header": lambda: "Start time: 2026-03-14 08:00:00\n" + csv(time=SECONDS, x=X),
}


@pytest.mark.parametrize("way", DATED)
def test_rows_closer_than_a_millisecond_are_summarised(read, monkeypatch, way):
    monkeypatch.setattr("stream_ad.recordings.formats.delimited.BATCH_CHARACTERS", 60_000)
    result = read(DATED[way]())
    assert (clock(result.only), column(result.only, "x.rms")) == (["08:00:01", "08:00:02"], [1, 2])
    assert "at 2,048 Hz" in result.inspected


@pytest.mark.parametrize(("heading", "factor"), [("time", 1), ("t", 1), ("Time (ms)", 1e3), ("time_us", 1e6)])
def test_times_may_count_from_the_start(read, heading, factor):
    asset = read(csv(**{heading: SECONDS * factor, "x [g]": X}), "fan_20260314_080000.csv").assets["fan"]
    assert (clock(asset), column(asset, "x [g].rms")) == (["08:00:01", "08:00:02"], [1, 2])
    assert asset.units["x [g].rms"] == "g"


@pytest.mark.parametrize(
    "times", [stamps().astype("datetime64[us]"), np.int64(SECONDS * 1e6).astype("timedelta64[us]")]
)
def test_parquet_keeps_its_microseconds(read, tmp_path, times):
    pl.DataFrame({"time": times, "x": np.float32(X)}).write_parquet(tmp_path / "fan.parquet")
    assert column(read(tmp_path / "fan.parquet").only, "x.rms") == [1, 2]


def test_samples_without_times_of_their_own_are_counted_at_the_set_rate(read):
    settings = Settings(vibration={"rate_hz": RATE_HZ})
    untimed = read(csv(sample=np.arange(len(X)), x=X), settings=settings).only
    assert (clock(untimed), column(untimed, "x.rms")) == (["00:00:01", "00:00:02"], [1, 2])
    assert "sample.rms" not in untimed.sensors
    bursts = read(csv(time=stamps(SECONDS // 1 * 600), x=X), settings=settings).only
    assert (clock(bursts), column(bursts, "x.rms")) == (["08:00:01", "08:10:01"], [1, 2])


def test_times_that_start_again_are_bursts(read):
    result = read(csv(time=SECONDS % 1, x=X))
    assert column(result.only, "x.rms") == [1, 2]
    assert "start again in 1 place" in result.warnings


def test_slow_columns_assets_and_missing_values(read):
    x = np.where(np.arange(len(X)) == 5, -999, X)
    seldom = [7.0 + row // RATE_HZ if row % RATE_HZ == 0 else None for row in range(len(X))]
    table = pl.DataFrame({"time": stamps(), "x": x, "load": 50 + SECONDS // 1, "oil_temp": 40 + X / 10, "flow": seldom})
    both = pl.concat([table.with_columns(machine=pl.lit(name), noise="x") for name in "ab"]).sort("time")
    asset = read(both.write_csv(), missing_values=[-999], ignore=["noise", "x.peak"], largest_value=60).assets["b"]
    assert [column(asset, name) for name in ("x.rms", "load", "oil_temp", "flow")] == [
        [1, 2],
        [50, 51],
        [40, 40],
        [7, 8],
    ]
    assert not {"noise.rms", "x.peak", "load.rms"} & set(asset.sensors)
    assert not np.isnan(asset.values).any()


def test_a_block_has_the_highest_of_its_labels(tmp_path):
    (tmp_path / "fan.csv").write_text(csv(time=stamps(), x=X, truth=np.where(np.arange(len(X)) == 3000, "fault", "ok")))
    with read_recordings([tmp_path], Settings(), labels="truth") as recordings:
        (chunk,) = recordings.assets["fan"].chunks(10)
        assert chunk.labels.tolist() == [0, 1]


KILOHERTZ = np.arange(2000) / 1000
ROWS = {
    "1 kHz": lambda: csv(time=stamps(KILOHERTZ), x=X[:2000]),
    "1 kHz with a few repeats": lambda: csv(time=stamps(np.sort([*KILOHERTZ[:-5], *KILOHERTZ[:5]])), x=X[:2000]),
    "two machines": lambda: csv(time=stamps(KILOHERTZ / 2), machine=["a", "b"] * 1000, x=X[:2000]),
    "tags read together": lambda: csv(
        time=stamps(KILOHERTZ // 0.1 + KILOHERTZ % 0.1 / 100),
        tag=[f"t{n}" for n in range(99)] * 20 + ["x"] * 20,
        value=X[:2000],
    ),
    "coarse stamps": lambda: csv(time=stamps(SECONDS, "s"), x=X),
}


@pytest.mark.parametrize("way", ROWS)
def test_slower_tables_keep_their_rows(read, way):
    assert all("x" in asset.sensors for asset in read(ROWS[way]()).assets.values())


@pytest.mark.parametrize("asking", [{"recording": {"waveforms": ["x"]}}, {"vibration": {"block_s": 1}}])
def test_a_slower_table_is_summarised_when_asked(read, asking):
    assert column(
        read(csv(time=stamps(KILOHERTZ), x=steps(1000, 1, 2)), settings=Settings(**asking)).only, "x.rms"
    ) == [1, 2]


def test_seconds_counted_in_hours_are_not_taken_for_samples(read):
    with pytest.raises(StreamAdError, match=r"recording\.time_unit"):
        read(csv(time=np.arange(len(X)) / 3600, x=X))


@pytest.fixture(params=["jsonl", "parquet"])
def packets(request, tmp_path):
    def write(**more):
        rows = pl.DataFrame({"time": stamps(np.arange(4) / 2), "x": [part.tolist() for part in np.split(X, 4)], **more})
        path = tmp_path / f"fan.{request.param}"
        rows.write_parquet(path) if request.param == "parquet" else rows.write_ndjson(path)
        return path

    return write


def test_arrays_in_cells_are_samples_from_their_rows_time(read, packets):
    asset = read(packets(sample_rate=RATE_HZ, oil=[40, 42, 44, 46], device=["fan 2"] * 4)).assets["fan 2"]
    assert (clock(asset), column(asset, "x.rms")) == (["08:00:01", "08:00:02"], [1, 2])
    assert column(asset, "oil") == [41, 45]
    assert "sample_rate" not in asset.sensors


def test_arrays_without_a_rate_ask_for_it(read, packets):
    with pytest.raises(StreamAdError, match=r"set vibration\.rate_hz"):
        read(packets())
    assert column(read(packets(), settings=Settings(vibration={"rate_hz": RATE_HZ})).only, "x.rms") == [1, 2]
    beside_others = read(packets(oil=[40, 42, 44, 46]))
    assert beside_others.only.sensors == ("oil",)
    assert "set vibration.rate_hz" in beside_others.warnings


@pytest.mark.parametrize("names", [np.tile(["left", "right"], len(X)), np.repeat(["left", "right"], len(X))])
def test_series_of_samples_are_not_merged(read, names):
    is_left = names == "left"
    rows = np.where(is_left, np.cumsum(is_left), np.cumsum(~is_left)) - 1
    result = read(csv(time=SECONDS[rows], position=names, x=X[rows] * np.where(is_left, 1, 3), y=X[rows]))
    assert {name: column(asset, "x.rms") for name, asset in result.assets.items()} == {"left": [1, 2], "right": [3, 6]}


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_a_sample_of_bad_status_is_missing(read, layout):
    is_bad = np.arange(len(X)) == 5
    x, status = np.where(is_bad, 900, X), np.where(is_bad, "Bad", "Good")
    columns = {"x": x, "x status": status} if layout == "wide" else {"tag": "x", "value": x, "quality": status}
    assert column(read(csv(time=stamps(), **columns)).only, "x.rms") == [1, 2]


def test_a_bearing_on_the_high_speed_shaft_is_no_speed(read):
    columns = {"high speed side": X, "high speed acc": 1 + X / 100, "speed": 1480 + X}
    sensors = read(csv(time=stamps(), **columns)).only.sensors
    assert {"high speed side.rms", "high speed acc.rms", "speed"} <= set(sensors)
    assert "speed.rms" in read(csv(time=stamps(), **columns), waveforms=["speed"]).only.sensors
    assert read(csv(time=stamps(), x=X), waveforms=[]).only.sensors == ("x",)


def test_whole_second_stamps_need_the_rate_which_leaves_slow_tables_alone(read):
    settings = Settings(vibration={"rate_hz": RATE_HZ})
    fast = csv(time=stamps(SECONDS, "s"), x=X)
    assert "set vibration.rate_hz" in read(fast).warnings
    assert column(read(fast, settings=settings).only, "x.rms") == [1, 2]
    assert column(read(csv(x=X), settings=settings).only, "x.rms") == [1, 2]
    assert read(csv(time=stamps(np.arange(600) // 60 * 60, "s"), x=X[:600]), settings=settings).only.sensors == ("x",)


@pytest.mark.parametrize("times", [np.arange(len(X)), [time[11:] for time in stamps()]], ids=["count", "time of day"])
def test_the_set_rate_stands_for_times_that_are_of_no_use(read, times):
    asset = read(csv(time=times, x=X), settings=Settings(vibration={"rate_hz": RATE_HZ})).only
    assert (asset.sensors[0], column(asset, "x.rms")) == ("x.rms", [1, 2])


def test_a_table_without_times_names_the_rate_among_its_remedies(read):
    with pytest.raises(StreamAdError, match=r"vibration\.rate_hz"):
        read(csv(x=X, y=X))


def lines(*columns, separator=","):
    return "".join(separator.join(f"{value:.6f}" for value in row) + "\n" for row in zip(*columns, strict=True))


@pytest.mark.parametrize(
    ("text", "channels"),
    [
        (lines(X), 1),
        ("\ufeff" + lines(X, X), 2),
        (lines(X, X, X, separator="\t"), 3),
        (lines(X, X, separator="  "), 2),
        (lines(X, X, separator=";").replace(".", ","), 2),
        ("sep=,\n" + lines(X, X), 2),
        (lines(X, X).replace("-", "\u2212"), 2),
        ('"' + lines(X, X, separator='","').replace("\n", '"\n"')[:-1], 2),
        (lines(SECONDS, X, separator=";").replace(".", ","), 1),
        (lines(np.arange(len(X)), X), 1),
    ],
    ids=["one", "commas", "tabs", "spaces", "decimal commas", "sep", "minus", "quotes", "times", "count"],
)
def test_bare_samples_need_the_rate_and_no_header(read, text, channels):
    asset = read(text, settings=Settings(vibration={"rate_hz": RATE_HZ})).only
    names = [name for name in asset.sensors if name.endswith(".rms")]
    assert names == ["ch1.rms", "ch2.rms", "ch3.rms"][:channels]
    assert [column(asset, name) for name in names] == [[1, 2]] * channels


def test_bare_numbers_that_may_be_something_else_are_refused(read):
    with pytest.raises(StreamAdError, match=r"vibration\.rate_hz"):
        read(lines(X))
    vibration = {"rate_hz": RATE_HZ}
    with pytest.raises(StreamAdError, match="no line names the columns"):
        read(lines(1_773_475_200 + np.arange(len(X)), X), settings=Settings(vibration=vibration))
    commas = lines(X).replace(".", ",")
    with pytest.raises(StreamAdError, match="decimal commas"):
        read(commas, settings=Settings(vibration=vibration))
    asset = read(commas, settings=Settings(vibration=vibration, recording={"separator": ";"})).only
    assert column(asset, "ch1.rms") == [1, 2]
