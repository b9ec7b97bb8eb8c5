"""InfluxDB's exports, whose tags tell their series apart."""

import numpy as np
import polars as pl
import pytest

from producers.payloads.dialect import PayloadDialect

TIMES = [f"2026-03-14T08:0{minute}:00Z" for minute in range(3)]
RANGE = "2026-03-14T00:00:00Z,2026-03-15T00:00:00Z"


def flux(*series, annotated=True, result="_result"):
    """Flux's CSV of some series, each a measurement, tags, a field and a value. Other tags begin a new table."""
    lines = []
    keys = None
    for number, (measurement, tags, field, value) in enumerate(series):
        if list(tags) != keys:
            keys = list(tags)
            lines += [""] * bool(lines)
            if annotated:
                lines.append("#group,false,false,true,true,false,false,true,true" + ",true" * len(keys))
                types = "string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string"
                lines.append(f"#datatype,{types}" + ",string" * len(keys))
                lines.append(f"#default,{result},,,,,,," + "," * len(keys))
            lines.append(",".join([",result,table,_start,_stop,_time,_value,_field,_measurement", *keys]))
        for time in TIMES:
            cells = ["", "" if annotated else result, number, RANGE, time, value, field, measurement, *tags.values()]
            lines.append(",".join(map(str, cells)))
    return "\r\n".join([*lines, "", ""])


def values(found):
    """By asset and sensor: its one value, which it has at every time."""
    by_name = {}
    for name, asset in found.assets.items():
        assert asset.times == TIMES
        for sensor, own in zip(asset.sensors, asset.values.T, strict=True):
            (by_name[name, sensor],) = np.unique(own)
    return by_name


SERIES = [
    ("pump", {"dev": "p1"}, "flow", 1),
    ("pump", {"dev": "p1"}, "temp", 2),
    ("pump", {"dev": "p2"}, "flow", 3),
    ("fan", {"dev": "p1"}, "flow", 4),
    ("fan", {"no": "7", "hall": "east"}, "flow", 5),
    ("drive", {"asset": "mixer", "side": "left"}, "current", 6),
    ("room", {}, "temp", 7),
]


@pytest.mark.parametrize("annotated", [True, False])
@pytest.mark.parametrize("in_pieces", [True, False])
def test_series_get_the_names_of_live_line_protocol(read, request, annotated, in_pieces):
    if in_pieces:
        request.getfixturevalue("small_batches")
    dialect = PayloadDialect("asset", ())
    live = [
        item for name, tags, field, value in SERIES for item in dialect.read_point(name, tags, {field: value}, None)
    ]
    found = read(flux(*SERIES, annotated=annotated))
    assert values(found) == {item.tag: item.value for item in live}
    assert "named as in line protocol" in found.inspected and "no readable time" not in found.warnings


def test_exports_that_need_no_tag_keep_their_names(read):
    assert values(read(flux(*SERIES[:2]))) == {("pump", "flow"): 1, ("pump", "temp"): 2}
    by_device = [("m", {"device": name, "site": "x"}, "flow", value) for value, name in enumerate("ab")]
    assert values(read(flux(*by_device))) == {("a", "flow"): 0, ("b", "flow"): 1}


def test_settings_choose_the_asset_and_leave_tags_out(read):
    text = flux(*[("m", {"dev": name, "host": "3f9a"}, "flow", value) for value, name in enumerate("ab")])
    assert list(values(read(text, ignore_tags=["host"]))) == [("m/a", "flow"), ("m/b", "flow")]
    assert list(values(read(text, asset_column="dev"))) == [("a", "flow"), ("b", "flow")]


def test_the_results_of_one_query_stay_apart(read):
    text = flux(("m", {}, "flow", 1), result="min") + flux(("m", {}, "flow", 2), result="max")
    assert values(read(text)) == {("m/min", "flow"): 1, ("m/max", "flow"): 2}


def test_a_pivoted_export(read):
    rows = [f",,{no},{RANGE},{time},pump,{no},{no + 0.5},{no + 10},idle" for no in (1, 2) for time in TIMES]
    found = read(
        "#group,false,false,true,true,false,true,true,false,false,false\n"
        "#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,string,string,double,long,string\n"
        "#default,_result,,,,,,,,,\n"
        ",result,table,_start,_stop,_time,_measurement,slot,flow,speed,mode\n" + "\n".join(rows)
    )
    assert values(found) == {
        ("pump/1", "flow"): 1.5,
        ("pump/1", "speed"): 11,
        ("pump/2", "flow"): 2.5,
        ("pump/2", "speed"): 12,
    }


def test_a_data_frame_of_the_python_client(read, tmp_path):
    rows = [("_result", no, time, no + 0.5, "flow", "pump", f"p{no}") for no in (0, 1) for time in TIMES]
    names = ["result", "table", "_time", "_value", "_field", "_measurement", "dev"]
    pl.DataFrame(rows, names, orient="row").write_parquet(tmp_path / "query.parquet")
    assert values(read(tmp_path / "query.parquet")) == {("pump/p0", "flow"): 0.5, ("pump/p1", "flow"): 1.5}


def test_influxql_with_a_header_for_each_series(read):
    def series(header, name, tags, cells):
        return f"name,tags,time,{header}\n" + "".join(
            f'{name},"{tags}",{1773475200 + 60 * minute}000000000,{cells}\n' for minute in range(3)
        )

    text = (
        series("flow,value", "pump", r"dev=p1,hall=east\ wing", "1,2")
        + series("flow,value", "pump", "dev=p2,hall=", "3,4")
        + series("temp", "room", "", "5")
    )
    assert values(read(text)) == {
        ("pump/p1/east wing", "flow"): 1,
        ("pump/p1/east wing", "value"): 2,
        ("pump/p2", "flow"): 3,
        ("pump/p2", "value"): 4,
        ("room", "temp"): 5,
    }


def test_an_export_that_a_spreadsheet_has_saved_again(read):
    text = flux(*SERIES, annotated=False)
    expected = values(read(text))
    assert values(read("Pumps in March\n" + text.replace(",", "; "))) == expected
    assert values(read("\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines()))) == expected
