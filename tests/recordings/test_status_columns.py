"""A wide table's status columns make bad values missing, and a machine's own status does not."""

import numpy as np
import polars as pl
import pytest

from stream_ad import Settings, StreamAdError

ROWS = range(12)
FAULTED = (5, 6)
FLOW = [0 if row in FAULTED else 10.5 + row for row in ROWS]
BLANKED = [np.nan if row in FAULTED else 10.5 + row for row in ROWS]
TEMP = [60.5 + row for row in ROWS]


def table(header, good, bad, row_pattern="{flow},{status},{temp}", faulted_temp=None):
    lines = [f"time,{header}"]
    for row in ROWS:
        temp = faulted_temp if row in FAULTED and faulted_temp is not None else TEMP[row]
        cells = row_pattern.format(flow=FLOW[row], temp=temp, status=bad if row in FAULTED else good, good=good)
        lines.append(f"2024-01-01 00:{row:02},{cells}")
    return "\n".join(lines) + "\n"


def assert_flow_is_blanked(found, sensors=("Flow", "Temp")):
    assert found.only.sensors == sensors
    np.testing.assert_array_equal(found.only.values, np.column_stack([BLANKED, TEMP]))
    assert "2 values of bad quality" in found.warnings


@pytest.mark.parametrize(
    "name", ["Flow Status", "Flow.Quality", "Flow_q", "flow_QC", "Status (Flow)", "FlowStatus", "QC_Flow", "Flow [Sts]"]
)
def test_names(read, name):
    assert_flow_is_blanked(read(table(f"Flow,{name},Temp", "OK", "Fault")))


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        *[(192, 0), ("192.0", "24.0"), (0, 2147483648), ("0x00000000", "0x808C0000"), (0, -2147483648), (0, 4), (1, 0)],
        *[("Good", "BadSensorFailure"), ("GOOD", "Uncertain"), ("Valid", "Invalid"), ("", "Error"), ("true", "false")],
        *[("Normal", "E17"), ("OK.", "Fault!"), (0, "Sensor fault")],
    ],
)
def test_codes(read, good, bad):
    assert_flow_is_blanked(read(table("Flow,Flow Status,Temp", good, bad)))


@pytest.mark.parametrize(
    ("header", "good", "bad", "sensors"),
    [
        ("Flow,Status,Temp,Status", "OK", "Fault", ("Flow", "Temp")),
        ("Flow,Quality,Temp,Quality.1", 192, 0, ("Flow", "Temp")),
        ("Flow,Sts_00,Temp,Sts_01", "", "E", ("Flow", "Temp")),
        ("Flow Value,Flow Quality,Temp Value,Temp Quality", 192, 0, ("Flow Value", "Temp Value")),
        ("Flow [l/s],Flow Status,Temp [°C],Temp Status", "OK", "Error", ("Flow [l/s]", "Temp [°C]")),
    ],
)
def test_a_status_after_each_value(read, header, good, bad, sensors):
    assert_flow_is_blanked(read(table(header, good, bad, "{flow},{status},{temp},{good}")), sensors)


@pytest.mark.parametrize(
    ("name", "good", "bad", "faulted_temp"),
    [
        ("Quality", 192, 0, None),
        ("Quality", "Good", "Bad", None),
        ("Status", "Good", "Bad", None),
        ("Status", "OK", "Comm error", None),
        ("Status", "OK", "Fault", 0),
        ("Status", 0, 3, -9999),
        ("Data quality", 1, 0, None),
        ("Valid", "true", "false", None),
    ],
)
def test_a_status_for_the_whole_row(read, name, good, bad, faulted_temp):
    found = read(table(f"Flow,{name},Temp", good, bad, faulted_temp=faulted_temp))
    assert found.only.sensors == ("Flow", "Temp")
    assert np.flatnonzero(np.isnan(found.only.values).all(axis=1)).tolist() == list(FAULTED)
    assert "4 values of bad quality" in found.warnings


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        ("Flow,Pump status,Temp", "Running", "Fault"),
        ("Flow,Pump status,Temp", 1, 0),
        ("Flow,Status,Temp", "Running", "Fault"),
        ("Flow,Status,Temp", 1, 0),
        ("Pump,Pump status,Temp", 1, 0),
        ("Flow,Flow status,Temp", "OK", "Low alarm"),
        ("Flow,Quality,Temp", 7, 5),
        ("Flow,Quality,Temp", "A", "C"),
        ("I,I_q,Temp", 0.5, 1.25),
        ("Flow,Q1,Temp", 0, 1),
        ("Flow,DQ2,Temp", 1, 0),
        ("Flow,Good,Temp", 1, 0),
        ("Flow,Status code,Temp", 0, 17),
        ("Flow,Quality,Temp", "Pass", "Fail"),
        ("Flow,Flow status,Temp", "Normal", "Abnormal"),
        ("Flow,Flow status,Temp", "Normal", "Too low"),
    ],
)
def test_other_columns_blank_nothing(read, header, good, bad):
    found = read(table(header, good, bad))
    assert found.only.values[:, 0].tolist() == FLOW
    assert (len(found.only.sensors) == 3) == (not isinstance(good, str))
    assert "good_quality" not in found.warnings


def test_a_tag_that_is_often_at_rest_keeps_its_zeros(read):
    rows = [f"2024-01-01 00:{row:02},{(row + 1) * (row % 6 > 2)},{int(row % 6 > 2)}\n" for row in ROWS]
    found = read("time,P101,P101 Status\n" + "".join(rows))
    assert found.only.sensors == ("P101", "P101 Status") and not np.isnan(found.only.values).any()


def test_a_bad_product_keeps_its_readings(read):
    found = read(table("Temp,Quality", "Good", "Bad", "{temp},{status}"))
    assert found.only.values[:, 0].tolist() == TEMP
    assert "values are kept where 'Quality' says bad" in found.warnings


def test_a_fault_that_may_be_the_machines_names_the_settings_that_settle_it(read):
    content = table("Flow,Status,Temp", "OK", "Fault")
    found = read(content)
    assert found.only.values[:, 0].tolist() == FLOW
    assert "recording.good_quality" in found.warnings
    np.testing.assert_array_equal(read(content, good_quality=["OK"]).only.values[:, 0], BLANKED)
    assert "good_quality" not in read(content, settings=Settings(monitor={"states": ["Status"]})).warnings


def test_a_state_or_an_ignored_column_is_no_status(read):
    content = table("Flow,Flow Status,Temp", "OK", "Fault")
    as_state = read(content, settings=Settings(monitor={"states": ["* Status"]})).only
    assert (as_state.sensors, as_state.values[:, 0].tolist()) == (("Flow", "Flow Status", "Temp"), FLOW)
    assert read(content, ignore=["Flow Status"]).only.values[:, 0].tolist() == FLOW


def test_good_quality_lists_a_plants_own_codes(read, small_batches):
    assert_flow_is_blanked(read(table("Flow,Flow_QC,Temp", "A", "M"), good_quality=["a"]))


def test_typed_columns_of_parquet(read, tmp_path):
    pl.read_csv(table("Flow,Flow_q,Temp", 192, 0).encode()).write_parquet(tmp_path / "pump.parquet")
    assert_flow_is_blanked(read(tmp_path / "pump.parquet"))


def test_a_table_of_only_bad_values(read):
    with pytest.raises(StreamAdError, match=r"only 12 values of bad quality \(Bad\).*recording.good_quality"):
        read(table("Flow,Flow Quality", "Bad", "Bad", "{flow},{status}"))


def test_an_unknown_status_beside_readings_may_be_what_was_measured(read):
    found = read(table("Temp,Temp Status", "Normal", "Fire", "{temp},{status}"))
    assert found.only.values[:, 0].tolist() == TEMP
    assert "values are kept where 'Temp Status' says fire" in found.warnings


def test_a_rows_status_spares_its_label(read):
    found = read(table("Flow,Quality,anomaly", 192, 0, "{flow},{status},1"))
    np.testing.assert_array_equal(found.only.values, np.column_stack([BLANKED, [1] * len(ROWS)]))


def test_an_ignored_sensors_status_does_not_pass_to_the_others(read):
    content = table("Flow,Status,Temp,Status", "Good", "Bad", "{flow},{status},{temp},{good}")
    assert read(content, ignore=["Flow"]).only.values[:, 0].tolist() == TEMP


@pytest.mark.parametrize(
    ("first_scans", "sensors"), [((1, 2, 3, 4), ("Flow",)), ((812, 790, 845, 801), ("Scan", "Flow"))]
)
def test_a_scan_time_is_no_row_number(read, first_scans, sensors):
    rows = [f"2024-01-01 00:0{row},{scan},1.5\n" for row, scan in enumerate(first_scans)]
    assert read("time,Scan,Flow\n" + "".join(rows)).only.sensors == sensors


def test_statuses_of_different_names_are_not_one_for_each_sensor(read):
    found = read(table("Flow,Status,Temp,Status code", "OK", "Fault", "{flow},{good},{temp},{status}"))
    assert found.only.values[:, 1].tolist() == TEMP


def test_numbered_statuses_after_all_the_sensors(read):
    assert_flow_is_blanked(read(table("Flow,Temp,Status1,Status2", "Good", "Bad", "{flow},{temp},{status},{good}")))
