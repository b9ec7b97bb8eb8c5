"""The benchmark of long runs, on tiny generated plants."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.years import measures
from benchmarks.years.__main__ import main
from benchmarks.years.recordings import DAY_MS, HOUR_MS, WEEK_MS, Distortion, Fault, Recording, with_faults, with_wear
from benchmarks.years.watching import Watch
from stream_ad.alarms.records import Alarm, Deviation, Explanation, Transition

HOURS_MS = np.arange(300 * 24) * HOUR_MS
STEADY = Recording("pump", ("flow", "current"), HOURS_MS, np.ones((len(HOURS_MS), 2)))


def entry(day, sensor, kind="anomaly", announced=True):
    explanation = Explanation(sensors=(Deviation(sensor=sensor, actual=0, expected=1),))
    alarm = Alarm(asset="pump", kind=kind, active=True, explanation=explanation)
    return Transition(sequence=1, time_ms=day * DAY_MS, event="raised", announced=announced, alarm=alarm)


def test_faults_are_planted_where_they_are_said_to_be_and_follow_the_seed():
    first, again, other = (
        with_faults(STEADY, [Distortion("flow", gain=2, offset=1)], np.random.default_rng(seed)) for seed in (0, 0, 1)
    )
    assert first.faults == again.faults != other.faults
    faulty = np.any([(fault.start_ms <= HOURS_MS) & (fault.end_ms >= HOURS_MS) for fault in first.faults], axis=0)
    assert faulty.sum() == 5 * 72
    np.testing.assert_array_equal(first.values, np.column_stack([np.where(faulty, 3, 1), STEADY.values[:, 1]]))


def test_only_a_call_during_a_fault_catches_it():
    faults = tuple(Fault(day * DAY_MS, (day + 8) * DAY_MS - 1, "flow") for day in (10, 30, 50))
    times_ms = HOURS_MS[: 90 * 24]
    standing = (times_ms >= 47 * DAY_MS) & (times_ms < 60 * DAY_MS)
    journal = [entry(11, "flow"), entry(19, "flow"), entry(31, "current"), entry(47, "flow")]
    journal.append(entry(51, "flow", announced=False))
    watch = Watch(Recording("pump", (), times_ms, np.empty(0), faults), times_ms, standing, journal)
    assert measures.calls_and_faults([watch], recovery_ms=2 * DAY_MS) == {
        "calls a month": "0.5",
        "in alarm": "5.0%",
        "caught": "67% of 3",
        "named": "50%",
    }


def test_wear_is_noticed_by_a_lasting_notice_that_names_its_sensor():
    worn = with_wear(STEADY, "flow")
    assert (worn.values[-1].tolist(), worn.faults[0].start_ms) == ([pytest.approx(0.7), 1], HOURS_MS[-1] - 30 * WEEK_MS)
    journal = [entry(100, "flow"), entry(110, "current", "drifted_baseline"), entry(160, "flow", "drifted_baseline")]
    calm = np.zeros(len(HOURS_MS), bool)
    found = measures.wear(Watch(worn, HOURS_MS, calm, journal), sound=Watch(STEADY, HOURS_MS, calm, journal[:2]))
    assert list(found.values()) == ["10.0", "10%", "1"]


def test_the_command_prints_a_table_and_a_single_row_of_the_mechanisms(tmp_path, capsys):
    random = np.random.default_rng(0)
    values = 10 + random.normal(size=(1500, 1)) + 0.2 * random.normal(size=(1500, 3))
    table = pd.DataFrame(values, pd.date_range("2024-01-01", periods=1500, freq="min"), ["ph", "redox", "flow"])
    table["event"] = np.isin(np.arange(1500), range(1300, 1330)).astype(int)
    table["ph"] += 8 * table["event"]
    (tmp_path / "waterworks").mkdir()
    table.to_csv(tmp_path / "waterworks" / "works.csv.xz", index_label="time")

    main([str(tmp_path), "--table=plants", "--table=mechanisms", "--plant=waterworks", "--off=all"])
    rows = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| waterworks")]
    assert rows == ["| waterworks | 0.0 | 0.0% | 100% of 1 | – |", "| waterworks | all | 0.0 | 0.0% | 100% of 1 | – |"]
