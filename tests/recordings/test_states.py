"""Text in files: left out and pointed to, or kept where a setting names it as a state."""

import json
import tomllib

import numpy as np
import polars as pl
import pytest

from stream_ad import Settings
from stream_ad.texts import as_value

STATES = ["Run", "RUN ", "Idle", "OFF", "", "None"] * 4
FLOWS = [*(f"{row}.5" for row in range(23)), "Bad"]
TIMES = [f"2026-03-01T08:00:{row:02}Z" for row in range(24)]
ROWS = list(zip(TIMES, FLOWS, STATES, strict=True))
FILES = {
    "wide.csv": "time,flow,state\n" + "".join(f"{time},{flow},{state}\n" for time, flow, state in ROWS),
    "long.csv": "time,tag,value\n" + "".join(f"{t},flow,{flow}\n{t},state,{state}\n" for t, flow, state in ROWS),
    "messages.jsonl": "".join(
        json.dumps({"asset": "pump", "time": time, "values": {"flow": flow, "state": state}}) + "\n"
        for time, flow, state in ROWS
    ),
}
each_file = pytest.mark.parametrize("name", FILES)


@each_file
@pytest.mark.parametrize(
    "tables", [{"monitor": {"states": ["st*"]}}, {"assets": {"*": {"off_when": 'state == "idle"'}}}]
)
def test_a_named_state_is_read_alike_from_every_layout(read, name, tables, small_batches):
    found = read(FILES[name], name, Settings(recording={"largest_value": 1000}, **tables))

    assert found.only.sensors == ("flow", "state")
    np.testing.assert_array_equal(found.only.values[:, 0], [*np.arange(23) + 0.5, np.nan])
    np.testing.assert_array_equal(found.only.values[:, 1], list(map(as_value, STATES)))
    assert "a state: Run, Idle, None" in found.inspected
    assert "'Bad'" in found.warnings
    assert len(found.warnings.splitlines()) == 1


@each_file
def test_a_state_that_no_setting_names_is_missing_and_is_suggested(read, name):
    found = read(FILES[name], name)

    assert np.nanmax(np.abs(found.only.values)) == 22.5
    assert "if those are operating states, name it in monitor.states" in found.warnings
    suggested = found.inspected[found.inspected.index("# Settings") :].replace("# states =", "states =")
    assert tomllib.loads(suggested)["monitor"]["states"] == ["state"]


def test_ids_are_not_suggested(read):
    found = read("time,flow,order\n" + "".join(f"{time},1,A{time}\n" for time in TIMES))
    assert "states" not in found.inspected


def test_a_state_of_off_when_that_never_comes_is_pointed_out(read):
    found = read(FILES["wide.csv"], settings=Settings(monitor={"off_when": 'state == "Idel"'}))
    assert "off_when names 'Idel', which 'state' has not been so far; it has been 'Run', 'Idle'" in found.warnings


def test_only_the_assets_that_name_a_state_keep_it(read, tmp_path):
    table = pl.DataFrame({"time": TIMES[:4], "asset": list("abab"), "flow": 1, "state": ["RUN", "RUN", "IDLE", None]})
    table.cast({"state": pl.Categorical}).write_parquet(tmp_path / "plant.parquet")

    found = read(tmp_path / "plant.parquet", settings=Settings(assets={"a": {"states": ["state"]}}))

    assert found.assets["a"].values[:, 1].tolist() == [as_value("RUN"), as_value("IDLE")]
    assert found.assets["b"].sensors == ("flow",)
