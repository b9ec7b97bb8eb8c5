"""What every store does alike."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from stream_ad.alarms.commands import Command
from stream_ad.alarms.records import Explanation
from stream_ad.results import Status
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.sqlite import SqliteStore
from stream_ad.storage.store import (
    AssetDescription,
    ChosenResults,
    LastValues,
    LatestScore,
    ScoreTrend,
    SensorDescription,
    SensorTrend,
    SensorValue,
)
from tests.storage.results import MODEL, T0, commissioned, scores, transition

NAN = float("nan")
END = T0 + 10_000_000


@pytest.fixture(params=["sqlite", "influx", "influx_2", "core_3"])
def store(request, tmp_path):
    if request.param == "sqlite":
        store = SqliteStore(tmp_path / "results.db")
    else:
        store = InfluxStore(request.getfixturevalue(f"{request.param}_settings"))
        store.prepare()
    with closing(store):
        yield store


def exact_scores(store, asset="pump"):
    return store.score_trend(asset, T0, END, 10**8)


def exact_sensor(store, sensor="flow", asset="pump"):
    return store.sensor_trends(asset, [sensor], T0, END, 10**8)[sensor]


def test_a_new_store_is_empty(store):
    assert exact_scores(store) == ScoreTrend()
    assert exact_sensor(store) == SensorTrend()
    assert store.sensor_names("pump") == store.transitions(0, END, limit=10) == []
    assert store.latest_scores() == {}


def test_scores_come_back_with_gaps_where_a_row_had_none(store):
    learners = [[NAN, NAN], [0.25, NAN], [2, 4]]
    rows = scores([0, 1, 2], [NAN, 0.25, 4], alarm=[0, 0, 1], status=[0, 1, 1], mode=[0, 2, 1], learners=learners)
    assert store.write_scores([rows, scores([0], assets=["other"])]) == []
    assert exact_scores(store) == ScoreTrend(
        [T0, T0 + 1000, T0 + 2000],
        [None, 0.25, 4],
        [False, False, True],
        {"t2": [None, 0.25, 2], "rcae": [None, None, 4]},
        [0, 2, 1],
    )


@pytest.mark.parametrize("status", [Status.warming_up, Status.off, Status.settling])
def test_an_asset_that_is_not_scored_has_a_trend_with_no_numbers(store, status):
    store.write_scores([scores([0], NAN, status=status, mode=0)])
    assert exact_scores(store) == ScoreTrend([T0], [None], [False], {}, [0])
    assert store.latest_scores()["pump"] == LatestScore(T0, status, None, False, "flow|current", 0)


def test_writing_twice_changes_nothing(store):
    for _ in range(2):
        store.write_scores([scores([0, 1])])
        store.write_sensors([scores([0, 1])])
        store.write_transitions([transition(1)])
    assert exact_scores(store).times_ms == exact_sensor(store).times_ms == [T0, T0 + 1000]
    assert store.transitions(0, END, limit=10) == [transition(1)]


@pytest.mark.parametrize("status", [status for status in Status if status.set_aside])
def test_a_row_that_was_set_aside_is_not_stored(store, status):
    rows = [scores([0]), scores([0, 1], NAN, status=status, actual=99)]
    assert store.write_scores(rows) == store.write_sensors(rows) == []
    assert store.latest_scores() == {"pump": LatestScore(T0, Status.watching, 0.5, False, "flow|current", 1)}
    assert exact_sensor(store).actual == [20]


def test_late_values_fill_a_gap_and_replace_nothing(store):
    on_time = scores([0, 30, 600, 630])
    late = scores([0, 17, 120, 150, 600], NAN, status=Status.late, actual=99, expected=NAN, sensors=("flow", "oil"))
    assert store.write(ChosenResults(scores=[late, on_time, late], sensors=[late, on_time, late])) == []
    residuals = [-1, -1, None, None, -1, -1]
    values = [20, 20, 99, 99, 20, 20]
    times_ms = [T0 + 1000 * second for second in (0, 30, 120, 150, 600, 630)]
    assert exact_sensor(store) == SensorTrend(
        times_ms, values, [21, 21, None, None, 21, 21], values, values, [None] * 6, residuals
    )
    assert store.sensor_trends("pump", ["flow"], T0, T0 + 10**9, 2)["flow"].highest == [20]
    assert exact_scores(store).times_ms == [T0, T0 + 30_000, T0 + 600_000, T0 + 630_000]
    assert store.sensor_names("pump") == ["current", "flow", "oil"]
    assert exact_sensor(store, "oil").actual == [99] * 5
    assert store.last_values("pump", T0 + 200_000).sensors["flow"] == SensorValue(T0 + 30_000, 20, 21)


def test_rows_of_a_clock_that_was_set_back_replace_those_at_the_same_times(store):
    for rows in (scores([0, 1, 2]), scores([0, 1], 0.75, actual=5)):
        assert store.write(ChosenResults(scores=[rows], sensors=[rows])) == []
    assert (exact_scores(store).score, exact_sensor(store).actual) == ([0.75, 0.75, 0.5], [5, 5, 20])


def test_a_whole_number_and_then_a_fraction_are_both_stored(store):
    for second, value in enumerate([20, 20.1, 1e29, -1e-7, 123456789.12345678]):
        assert store.write_sensors([scores([second], actual=value)]) == []
    assert exact_sensor(store).actual == [20, 20.1, 1e29, -1e-7, 123456789.12345678]


def test_values_that_are_missing_or_infinite_cost_no_others(store):
    rows = scores([0, 1, 2], [np.inf, 1, 1], actual=[[NAN, 1], [np.inf, 2], [5, 3]], expected=[np.inf, NAN])
    assert store.write_scores([rows]) == store.write_sensors([rows]) == []
    assert exact_scores(store).score == [None, 1, 1]
    assert exact_sensor(store) == SensorTrend([T0 + 2000], [5], [None], [5], [5], [None], [None])
    assert exact_sensor(store, "current").actual == [1, 2, 3]


@pytest.mark.parametrize("points", [2, 7, 100])
def test_a_reduced_trend_is_bounded_and_keeps_the_peaks(store, points):
    score, flow = np.full(3000, 0.25), np.full((3000, 1), 20.0)
    score[1234], flow[777], flow[2001] = 9, 50, -3
    rows = scores(range(3000), score, alarm=score > 1, actual=flow)
    store.write_scores([rows])
    store.write_sensors([rows])
    trend = store.score_trend("pump", T0 + 1, T0 + 2_999_000, points)
    assert points // 2 <= len(trend.times_ms) <= points
    assert (max(trend.score), max(trend.learners["rcae"]), sum(trend.alarm)) == (9, 4.5, 1)
    assert 0 <= T0 + 1_234_000 - trend.times_ms[trend.score.index(9)] <= 3_000_000 / (points - 1)
    sensor = store.sensor_trends("pump", ["flow"], T0 + 1, T0 + 2_999_000, points)["flow"]
    assert sensor.times_ms == trend.times_ms
    assert (min(sensor.lowest), max(sensor.highest), set(sensor.expected)) == (-3, 50, {21})


def test_a_range_includes_both_its_ends(store):
    store.write_scores([scores(range(5))])
    store.write_transitions([transition(second + 1, second) for second in range(5)])
    assert len(store.score_trend("pump", T0 + 1000, T0 + 3000, 10_000).times_ms) == 3
    assert [found.sequence for found in store.transitions(T0 + 1000, T0 + 3000, limit=10)] == [4, 3, 2]
    assert len(store.transitions(-(10**15), 10**15, limit=10)) == 5
    assert store.score_trend("pump", T0 + 3000, T0, 10) == ScoreTrend()


def test_transitions_of_one_instant_all_survive_in_order(store):
    store.write_transitions([transition(1), transition(2, event="worsened"), transition(3, event="cleared")])
    assert [found.event for found in store.transitions(T0, T0, limit=10)] == ["cleared", "worsened", "raised"]


def test_transitions_are_filtered_and_the_newest_kept(store):
    written = [transition(1, 0), transition(1, 1, asset="belt"), transition(2, 2, kind="no_data"), transition(3, 3)]
    store.write_transitions(written)
    assert store.transitions(0, END, limit=3) == written[:0:-1]
    assert store.transitions(0, END, asset="belt", limit=9) == [written[1]]
    assert store.transitions(0, END, asset="pump", kind="anomaly", limit=9) == [written[3], written[0]]


def test_the_entries_of_some_assets_are_found_behind_any_number_of_others(store):
    quiet = [transition(1, second, asset=f"it's/{second}\\") for second in range(60)]
    store.write_transitions(quiet + [transition(second, second) for second in range(100, 200)])
    assert store.transitions(0, END, holds=lambda asset: asset.startswith("it's/"), limit=55) == quiet[:4:-1]
    assert store.transitions(0, END, holds=lambda asset: asset == "pump", kind="limit", limit=9) == []


def test_the_newest_row_of_each_asset_is_found_however_old(store):
    store.write_scores([scores([0, 1], [0.5, 2], alarm=[0, 1]), scores([-(10**9)], assets=["old"])])
    assert store.latest_scores("pump") == {"pump": LatestScore(T0 + 1000, Status.watching, 2, True, "flow|current", 1)}
    assert store.latest_scores()["old"].time_ms == T0 - 10**12
    assert list(store.latest_scores(start_ms=T0 + 1000)) == ["pump"]


AWKWARD = ["time", "a b,c=d", '6" pipe', "it's", "x' OR asset != '", "ends\\", "\\\\pi\\tag", "two\nlines", "%5C", ""]
SECONDS = count()


@settings(derandomize=True, max_examples=30, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.text("\\\"'%5CF ,=\n\t\0#é水😀", max_size=6), min_size=1, max_size=4, unique=True))
@example(AWKWARD)
@example(["load %", " padded ", "#hash", "Größe °C", "%FF", "n" * 200])
def test_any_name_survives(store, names):
    second = next(SECONDS)
    now = T0 + second * 1000
    rows = scores([second], assets=names, sensors=names, actual=range(len(names)))
    written = [
        transition(second + 1, second, asset=name, id=name, explanation=Explanation(message=name)).model_copy(
            update={"command": Command(asset=name, action="comment", reason=name)}
        )
        for name in names
    ]
    assert store.write_scores([rows]) == store.write_sensors([rows]) == store.write_transitions(written) == []
    assert set(names) <= set(store.latest_scores())
    for index, name in enumerate(names):
        assert store.latest_scores(name)[name].sensors == "|".join(filter(None, names))
        assert store.sensor_trends(name, [name], now, now, 2)[name].actual == [index]
        assert set(names) <= set(store.sensor_names(name))
        assert store.transitions(now, now, asset=name, limit=99) == [written[index]]


def test_threads_read_and_write_at_once(store):
    def write_then_read(asset):
        store.write_scores([scores(range(200), assets=[asset])])
        return len(exact_scores(store, asset).times_ms)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(write_then_read, "abcdefgh")) == [200] * 8


def test_the_last_values_are_readings_and_not_means(store):
    actual = [[124, 20], [124, 21], [88, NAN], [87, 19]]
    rows = scores([0, 600, 1200, 9000], [1, 1, 4, NAN], actual=actual, expected=[124.5, NAN], sensors=('6" a', "b"))
    assert store.write_scores([rows]) == store.write_sensors([rows]) == []
    sensors = {'6" a': SensorValue(T0 + 1_200_000, 88, 124.5), "b": SensorValue(T0 + 600_000, 21, None)}
    learners = {"t2": 4, "rcae": 2}
    assert store.last_values("pump", T0 + 1_200_000) == LastValues(T0 + 1_200_000, 1_200_000, learners, sensors)
    assert (store.last_values("pump", END).recent_ms, store.last_values("pump", END).learners) == (1_800_000, {})
    assert store.last_values("pump", T0 - 1) == store.last_values("other", END) == LastValues()


def test_the_first_score_is_not_the_warm_up(store):
    assert store.first_score_ms(T0, END) is None
    store.write_scores([scores([0, 5, 9], [NAN, 1, 1]), scores([3, 7], assets=["other"])])
    assert [store.first_score_ms(T0 + since, END) for since in (0, 4000, 9001)] == [T0 + 3000, T0 + 5000, None]


def test_descriptions_come_back_as_they_were_at_a_time(store):
    oil = SensorDescription('6" gear\\ oil,\n%22 x=1', "°C", high=1e21, low=0)
    first = {"oil, a=b": oil, "": SensorDescription(unit="m³/h")}
    second = {"oil, a=b": SensorDescription(high=-2.5e-7)}
    assert store.descriptions("pump", END) == {}
    changes = [AssetDescription("pump", T0 + 1000 * at, each) for at, each in enumerate([first, second, {}, first])]
    for _ in range(2):
        assert store.write_descriptions([*changes, AssetDescription("other", T0 + 1, second)]) == []
    found = [store.descriptions("pump", T0 + offset_ms) for offset_ms in (-1, 0, 999, 1000, 2000, 3000)]
    assert found == [{}, first, first, second, {}, first]


def test_engineers_commands_and_notes_are_stored_whole(store):
    settings = {"sensors": {'6" oil\\': {"high": 90.5, "low": None}}, "inputs": ["wind"]}
    who = {"user": "Ana", "reason": 'approved\nin "review"'}
    journal = [
        commissioned(1, 0, "deploy", model=MODEL, now={"model": MODEL[:12], "frozen": True}, **who),
        commissioned(2, 0, "configure", settings=settings, pattern="pump*", now={"settings": settings}, **who),
        commissioned(3, 1, "rollback", event="refused", note="there is no model to go back to", **who),
        commissioned(4, 1, "export"),
        commissioned(5, 2, note="oil has joined the model"),
    ]
    assert store.write_transitions(journal) == []
    assert store.transitions(0, END, asset="pump", limit=9) == journal[::-1]
