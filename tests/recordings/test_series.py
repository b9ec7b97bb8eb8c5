"""Series that share a table are kept apart, and a column that only describes one series splits nothing."""

import io
import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from stream_ad import StreamAdError

START = datetime(2026, 3, 14, 8)


def at(seconds):
    return (START + timedelta(seconds=float(seconds))).isoformat(timespec="milliseconds") + "Z"


def noise(*key):
    """A repeatable number between 0 and 1."""
    return round(np.random.default_rng([int(part) for part in key]).random(), 3)


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def arranged(names, order, steps=24, apart=10):
    """Rows of a time, a name and a value, where the n-th series is near `apart * n`."""
    jitter_s = 3 if "jittered" in order else 0
    rows = [
        (at(60 * step + jitter_s * (number + noise(number, step, 1))), name, apart * number + noise(number, step))
        for number, name in enumerate(names)
        for step in range(steps)
    ]
    if "interleaved" in order:
        rows.sort(key=lambda row: row[0], reverse="newest first" in order)
    if order == "shuffled":
        rows = [rows[index] for index in np.random.default_rng(0).permutation(len(rows))]
    return rows


def levels(found, apart=10):
    """By asset and sensor: the number of the one series that its values are of."""
    numbers = {}
    for name, asset in found.assets.items():
        for sensor, values in zip(asset.sensors, asset.values.T, strict=True):
            (numbers[name, sensor],) = set(values[~np.isnan(values)] // apart)
    return numbers


ORDERS = [
    "interleaved",
    "concatenated",
    "shuffled",
    "interleaved, newest first",
    "interleaved, jittered",
    "concatenated, jittered",
]


@pytest.mark.parametrize("order", ORDERS)
def test_a_column_of_unknown_name_beside_one_of_values_names_tags(read, order):
    found = read(table("time,Bezeichnung,Betrag", arranged(["Druck", "Menge", "Strom"], order)))
    assert levels(found) == {("pump", "Druck"): 0, ("pump", "Menge"): 1, ("pump", "Strom"): 2}
    assert "told apart by 'Bezeichnung'" in found.inspected


@pytest.mark.parametrize("heading", ["station", "Kessel"])
@pytest.mark.parametrize("order", ORDERS)
def test_a_column_beside_several_sensors_names_assets_even_if_they_read_alike(read, heading, order):
    rows = [(*row, 1 - row[2]) for row in arranged(["north", "south"], order, apart=0)]
    found = read(table(f"time,{heading},flow,level", rows))
    assert {name: asset.values[:, 0].tolist() for name, asset in found.assets.items()} == {
        name: [noise(number, step) for step in range(24)] for number, name in enumerate(["north", "south"])
    }
    assert f"assets  named by '{heading}'" in found.inspected


def test_home_assistants_history(read):
    found = read(
        "entity_id,state,last_changed,current_temperature,hvac_action\n"
        f"sensor.pressure,1.5,{at(0)}\nsensor.pressure,unavailable,{at(60)}\nsensor.pressure,1.6,{at(120)}\n"
        f"switch.pump,on,{at(0)}\nswitch.pump,off,{at(60)}\nswitch.pump,on,{at(120)}\n"
        f"climate.hall,heat,{at(0)},20.5,idle\nclimate.hall,heat,{at(60)},20.1,heating\n"
    )
    assert found.only.sensors == ("sensor.pressure", "switch.pump")
    np.testing.assert_array_equal(found.only.values, [[1.5, 1], [np.nan, 0], [1.6, 1]])
    assert "left out current_temperature, hvac_action" in found.warnings


def test_one_entity_keeps_its_name_and_entities_that_follow_each_other_are_two(read):
    rows = [(at(60 * step), "sensor.a" if step < 5 else "sensor.b", step) for step in range(10)]
    assert read(table("last_changed,entity_id,state", rows[:5])).only.sensors == ("state",)
    assert read(table("last_changed,entity_id,state", rows)).only.sensors == ("sensor.a", "sensor.b")


@pytest.mark.parametrize(
    ("header", "row", "asset"),
    [
        ("Time,Series,Value", "{time},{name},{value}", "pump"),
        ("__name__,job,timestamp,value", "{name},node,{time},{value}", "pump"),
        ("entity_id,key,ts,bool_v,str_v,long_v,dbl_v", "7f3a,{name},{time},,,,{value}", "pump"),
        ("region,measure_name,time,measure_value::double,measure_value::bigint", "eu,{name},{time},{value},", "pump"),
        ("propertyAlias,time,offsetInNanos,quality,doubleValue", "{name},{time},0,GOOD,{value}", "pump"),
        ("deviceId,enqueuedTime,telemetry,val", "d1,{time},{name},{value}", "d1"),
        ("Zeit,Messstelle,Wert,Qualität,Einheit", "{time},{name},{value},192,bar", "pump"),
        ("时间,名称,读数", "{time},{name},{value}", "pump"),
        ("time,,reading", "{time},{name},{value}", "pump"),
    ],
)
def test_long_exports_of_other_systems(read, header, row, asset):
    rows = [[row.format(time=time, name=name, value=value)] for time, name, value in arranged("ab", "interleaved", 5)]
    assert levels(read(table(header, rows))) == {(asset, "a"): 0, (asset, "b"): 1}


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("time,site,line,flow", [("a/x", "flow"), ("a/y", "flow"), ("b/x", "flow"), ("b/y", "flow")]),
        ("time,Werk,Ofen,Betrag", [("pump", "a/x"), ("pump", "a/y"), ("pump", "b/x"), ("pump", "b/y")]),
        ("time,host,tag,value", [("a", "x"), ("a", "y"), ("b", "x"), ("b", "y")]),
        ("time,turbine,Messpunkt,Wert", [("a", "x"), ("a", "y"), ("b", "x"), ("b", "y")]),
        ("time,asset,line,flow", [("a/x", "flow"), ("a/y", "flow"), ("b/x", "flow"), ("b/y", "flow")]),
        ("time,phase,tag,value", [("pump", "a/x"), ("pump", "a/y"), ("pump", "b/x"), ("pump", "b/y")]),
    ],
)
@pytest.mark.parametrize("order", ["interleaved", "concatenated"])
def test_two_columns_that_only_together_tell_series_apart(read, header, expected, order):
    found = read(table(header, arranged(["a,x", "a,y", "b,x", "b,y"], order, 8)))
    assert levels(found) == {name: number for number, name in enumerate(expected)}


def test_a_column_that_only_repeats_another_stays_out_of_names(read):
    rows = arranged(["bar,P1,Inlet", "bar,P2,Outlet", "kW,E1,Motor"], "interleaved", 8)
    found = read(table("time,Maß,Kürzel,Text,Betrag", rows))
    assert found.only.sensors == ("P1", "P2", "E1")


@pytest.mark.parametrize("order", ["interleaved", "concatenated", "interleaved, jittered"])
def test_numbers_that_name_machines_are_used_or_refused(read, order):
    rows = arranged([1, 2, 3], order)
    assert levels(read(table("time,unit,flow", rows))) == {("1", "flow"): 0, ("2", "flow"): 1, ("3", "flow"): 2}
    if "jittered" not in order:
        with pytest.raises(StreamAdError, match=r"numbers in 'Kessel' .* recording.asset_column"):
            read(table("time,Kessel,flow", rows))
    assert len(read(table("time,Kessel,flow", rows), asset_column=2).assets) == 3
    assert "numbers in 'Kessel'" in read(table("time,Kessel,flow", arranged([1, 2, 3], order, apart=0))).warnings


def test_numbered_machines_that_follow_each_other_are_pointed_out(read):
    rows = [(at(step), 1 + step // 10, noise(step)) for step in range(30)]
    assert "'unit' is read as a sensor" in read(table("time,unit,flow", rows)).warnings


@pytest.mark.parametrize("heading", ["station", "Kessel"])
def test_a_short_second_series_at_the_end_of_a_long_file(read, monkeypatch, heading):
    monkeypatch.setattr("stream_ad.recordings.formats.delimited.BATCH_CHARACTERS", 20_000)
    monkeypatch.setattr("stream_ad.recordings.series.search.CHUNK_ROWS", 500)
    first = [(at(step), "north", step % 7 / 7, 0.5) for step in range(3000)]
    second = [(at(step), "south", 10 + step % 5 / 5, 10.5) for step in range(2500, 2520)]
    found = read(table(f"time,{heading},flow,level", first + second))
    assert {name: len(asset.times) for name, asset in found.assets.items()} == {"north": 3000, "south": 20}


def test_tags_that_report_only_when_they_change(read):
    random = np.random.default_rng(0)
    times_s = np.cumsum(random.exponential(5, 90)).round(2)
    rows = [
        (at(time_s), "abc"[tag], 10 * tag + random.random())
        for time_s, tag in zip(times_s, random.integers(3, size=90), strict=True)
    ]
    assert levels(read(table("time,Bezeichnung,Betrag", rows))) == {("pump", name): n for n, name in enumerate("abc")}


@pytest.mark.parametrize("name", ["pump.parquet", "pump.jsonl", "pump.xlsx"])
def test_other_formats(read, tmp_path, name):
    frame = pl.read_csv(io.StringIO(table("time,site,unit,flow", arranged(["a,1", "a,2", "b,1"], "concatenated", 8))))
    path = tmp_path / name
    if name.endswith("parquet"):
        frame.write_parquet(path)
    elif name.endswith("xlsx"):
        frame.write_excel(path)
    else:
        path.write_text("\n".join(map(json.dumps, frame.to_dicts())))
    assert levels(read(path)) == {("a/1", "flow"): 0, ("a/2", "flow"): 1, ("b/1", "flow"): 2}


def test_settings_choose_the_tag_and_the_value(read):
    text = table(
        "time,Kürzel,roh,skaliert", [(time, name, -0.5, value) for time, name, value in arranged("ab", "interleaved")]
    )
    expected = {("pump", "a"): 0, ("pump", "b"): 1}
    assert levels(read(text, tag_column="kürzel", value_column="skaliert")) == expected
    assert levels(read(text, tag_column=2, value_column="4")) == expected
    assert levels(read(text, value_column=4)) == expected
    for settings, message in [
        ({"tag_column": 2}, r"'roh', 'skaliert'.*recording.value_column"),
        ({"tag_column": 9}, "recording.tag_column is 9, but there are 4 columns"),
        ({"value_column": "skalirt"}, "did you mean 'skaliert'"),
        (
            {"tag_column": 2, "value_column": 2},
            "recording.value_column is 'Kürzel', which is ignored or has another role",
        ),
    ]:
        with pytest.raises(StreamAdError, match=message):
            read(text, **settings)


def test_an_ignored_column_separates_nothing(read):
    found = read(table("time,station,flow", arranged("ab", "interleaved")), ignore=["station"])
    assert len(found.only.times) == 48


ROWS = 240
CLOCKS = {  # by name: each row's time in seconds
    "steady": [60 * row for row in range(ROWS)],
    "jittered": [60 * row + 20 * noise(row) for row in range(ROWS)],
    "stamped to the minute": [row // 60 * 60 for row in range(ROWS)],
    "set back": [60 * (row - 41 * (row >= 120)) for row in range(ROWS)],
    "set back between two times": [60 * (row - 40.5 * (row >= 120)) for row in range(ROWS)],
}


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("headings", ["mode,shift,batch,comment,quality,label,second", "c1,c2,c3,c4,c5,c6,c7"])
def test_text_that_describes_one_series_splits_nothing(read, clock, headings):
    rows = []
    for row, time_s in enumerate(CLOCKS[clock]):
        mode = row // 25 % 2
        is_spike = noise(row, 2) < 0.1
        comment = f"checked by {row}" if row % 17 == 0 else ""
        texts = (["heat", "cool"][mode], "ABC"[row // 40 % 3], f"B{row // 20}", comment, "xy"[noise(row, 3) < 0.5])
        rows.append(
            (
                at(time_s),
                10 * mode + 50 * is_spike + noise(row),
                row / 7,
                *texts,
                ["calm", "spike"][int(is_spike)],
                row % 60,
            )
        )
    found = read(table(f"time,flow,total,{headings}", rows))
    assert list(found.assets) == ["pump"] and found.only.sensors[:2] == ("flow", "total")
    assert len(found.only.times) == ROWS


def test_the_autumn_clock_change_splits_nothing(read):
    minutes = [*range(0, 180, 5), *range(120, 300, 5)]
    rows = [
        (f"2025-10-26 {minute // 60:02}:{minute % 60:02}", f"K{row // 12}", row / 7)
        for row, minute in enumerate(minutes)
    ]
    for zone in ("UTC", "Europe/Berlin"):
        assert len(read(table("time,Los,flow", rows), timezone=zone).only.times) == len(minutes)


def test_overlapping_exports_and_backfill_split_nothing(read):
    def exports(*steps):
        return table(
            "time,file,flow", [(at(step), f"part {n}", noise(step)) for n, own in enumerate(steps) for step in own]
        )

    assert read(exports(range(50), range(5, 55))).only.sensors == ("flow",)
    gaps = [step for step in range(200) if noise(step, 4) < 0.2]
    assert read(exports(sorted(set(range(200)) - set(gaps)), gaps)).only.sensors == ("flow",)


def test_entities_that_are_stamped_microseconds_apart_are_no_waveform(read):
    rows = [(f"2026-03-14T08:{step:02}:00.{150 * n:06}Z", f"e{n}", 10 * n) for step in range(10) for n in range(20)]
    assert levels(read(table("last_changed,entity_id,state", rows))) == {("pump", f"e{n}"): n for n in range(20)}


def test_tags_whose_values_have_units_in_their_cells(read):
    units = {"a": "W", "b": "bar"}
    rows = [(time, name, f"{value} {units[name]}") for time, name, value in arranged("ab", "interleaved", 6)]
    found = read(table("time,Größe,Anzeige", rows))
    assert levels(found) == {("pump", "a"): 0, ("pump", "b"): 1}


def test_tags_under_the_heading_label(read):
    found = read(table("time,label,value", arranged(["flow", "level"], "interleaved, jittered")))
    assert found.only.sensors == ("flow", "level")


def test_names_in_merged_cells_are_refused(read):
    rows = [(time, name if time == at(0) else "", value) for time, name, value in arranged("ab", "concatenated")]
    with pytest.raises(StreamAdError, match=r"'station' .* only in the first row of each; fill it down"):
        read(table("time,station,flow", rows))


@pytest.mark.parametrize(("heading", "codes"), [("Alarm 2", (0, 1)), ("Lager", ("cool", "hot"))])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_fault_just_after_the_clock_was_set_back_is_no_second_series(read, heading, codes, direction):
    faults = [130 <= row < 150 for row in range(ROWS)]
    rows = [(at(CLOCKS["set back"][row]), 9 * fault + noise(row), codes[fault]) for row, fault in enumerate(faults)]
    found = read(table(f"time,flow,{heading}", rows[::direction]))
    assert (found.only.sensors[0], len(found.only.times)) == ("flow", ROWS)


def test_rounded_readings_under_a_machines_name_are_no_machines(read):
    random = np.random.default_rng(3)
    levels_now = 20 + np.arange(40) / 10 + random.normal(0, 0.3, 40)
    times_s = np.cumsum(random.integers(1, 100, 40))
    rows = [(at(time_s), round(level), 9 * round(level)) for time_s, level in zip(times_s, levels_now, strict=True)]
    assert read(table("time,Motor,Load", rows)).only.sensors == ("Motor", "Load")


@pytest.mark.parametrize(("heading", "cell"), [("Status", "Running"), ("label", "normal")])
def test_series_with_a_machines_state_or_a_label_are_assets(read, heading, cell):
    rows = [(*row, cell) for row in arranged("ab", "interleaved", 6)]
    assert levels(read(table(f"time,Kessel,temp,{heading}", rows))) == {("a", "temp"): 0, ("b", "temp"): 1}


def test_named_machines_that_follow_each_other_are_pointed_out(read):
    rows = [(at(step), ["north", "south"][step // 10], noise(step)) for step in range(20)]
    assert "north, south in 'station' do not run side by side" in read(table("time,station,flow", rows)).warnings


def test_a_stop_that_begins_and_ends_within_coarse_stamps_is_no_second_series(read):
    stops = [21 <= row < 31 for row in range(60)]
    rows = [(at(row // 2 * 60), 0 if stop else 20 + noise(row), int(stop)) for row, stop in enumerate(stops)]
    assert read(table("time,flow,Halt", rows)).only.sensors == ("flow", "Halt")
