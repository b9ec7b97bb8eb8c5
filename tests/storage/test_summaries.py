"""What every store does alike over long periods. Each answer must be the same before and after it is summarised."""

import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from stream_ad.results import Status
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.periods import DAY_MS, HOUR_MS, MINUTE_MS
from stream_ad.storage.sqlite import SqliteStore
from stream_ad.storage.store import PairedSamples, TimeInStatus
from tests.storage.results import T0, chosen, scores
from tests.storage.services import Clock, catch_up

NAN = float("nan")
DAY_S = 86_400
MIDNIGHT = T0 + 16 * HOUR_MS
YEAR = T0 - 300 * DAY_MS, T0 + 65 * DAY_MS, 400
MONTH = T0 - 20 * DAY_MS + 1234, T0 + 10 * DAY_MS, 400


@pytest.fixture
def clock():
    return Clock(T0 + 5 * DAY_MS)


@pytest.fixture(params=["sqlite", "influx", "influx_2", "core_3"])
def opened(request, tmp_path, clock):
    """Opens the same store again and again, as separate processes would."""

    def open_store():
        if request.param == "sqlite":
            store = SqliteStore(tmp_path / "results.db", clock=clock)
        else:
            store = InfluxStore(request.getfixturevalue(f"{request.param}_settings"), clock)
            store.prepare()
        request.addfinalizer(store.close)
        return store

    return open_store


@pytest.fixture
def store(opened, clock):
    """One that has been summarising since before its first row."""
    store = opened()
    catch_up(store, clock)
    return store


def long_trends(store):
    """Rounded, since a mean of means differs from a mean in its last digits. The band needs summaries."""
    answers = []
    for period in (YEAR, MONTH):
        flow = vars(store.sensor_trends("pump", ["flow"], *period)["flow"])
        del flow["tolerance"]
        rounded = {name: [each and round(each, 9) for each in column] for name, column in flow.items()}
        answers += [store.score_trend("pump", *period), rounded]
    return [*answers, store.time_in_status(T0 - DAY_MS, T0 + 3 * DAY_MS)]


def rows_read(store, monkeypatch):
    """Fills with the length of each period for which the store reads rows of scores."""
    lengths_ms, peaks = [], store.tables.peaks
    monkeypatch.setattr(store.tables, "peaks", lambda *query: lengths_ms.append(query[1].length_ms) or peaks(*query))
    return lengths_ms


def three_days():
    seconds = np.arange(0, 3 * DAY_S, 600)
    values = np.random.default_rng(0).integers(0, 64, (len(seconds), 2)) / 4
    status = np.where(seconds % DAY_S < 7200, Status.off, Status.watching)
    score = np.where(status == Status.off, NAN, values[:, 0] / 8)
    expected = np.where(np.isnan(score)[:, None], NAN, values + 1)
    return scores(seconds, score, alarm=score > 1.9, actual=values, expected=expected, status=status)


def test_summaries_answer_as_the_rows_do_and_spare_reading_them(store, clock, monkeypatch):
    store.write(chosen(three_days(), scores([4 * DAY_S], NAN, status=Status.late, actual=7, expected=NAN)))
    from_rows = long_trends(store)
    assert (len(from_rows[0].times_ms), from_rows[1]["actual"][-1], len(from_rows[2].times_ms)) == (4, 7, 36)
    catch_up(store, clock)
    lengths_ms = rows_read(store, monkeypatch)
    assert long_trends(store) == from_rows
    assert max(lengths_ms) < HOUR_MS  # only at a period's ends


def test_a_replay_a_backfill_and_a_clock_set_back_show_at_once_and_for_good(store, opened, clock):
    with closing(SqliteStore(":memory:")) as unsummarised:
        for rows in (
            scores(range(0, DAY_S, 3600)),
            scores([3600, 3700], 8, alarm=True, actual=-4),  # the clock was set back
            scores([0, 3600], [0.5, 0.25], actual=5),  # and again, over the peak
            scores([-9 * DAY_S], NAN, status=Status.late, actual=3, expected=NAN),
        ):
            assert opened().write(chosen(rows)) == unsummarised.write(chosen(rows)) == []
            assert opened().write(chosen(rows)) == []  # again, after a crash
            at_once = long_trends(store)
            catch_up(store, clock)
            assert at_once == long_trends(store) == long_trends(unsummarised)


def test_live_rows_show_before_their_hour_and_day_have_ended(store, clock, monkeypatch):
    lengths_ms = rows_read(store, monkeypatch)
    clock.time_ms = MIDNIGHT + 5 * DAY_MS - 2 * HOUR_MS
    store.write(chosen(scores([(clock() - T0) / 1000], assets=["belt"])))  # which then stops
    for step in range(1, 9):
        store.write(chosen(scores([(clock() - T0) / 1000], step)))
        catch_up(store, clock, after_ms=25 * MINUTE_MS)
        lengths_ms.clear()
        assert store.score_trend("pump", *YEAR).score[-1] == step
        assert sum(lengths_ms) <= 2 * HOUR_MS
        assert store.score_trend("belt", *YEAR).score == [0.5]
    assert store.score_trend("pump", *YEAR).score == [5, 8]


def test_the_machines_clock_may_be_set_back(store, clock):
    store.write(chosen(scores([0])))
    catch_up(store, clock)
    clock.time_ms -= 5 * HOUR_MS
    store.write(chosen(scores([1], 3)))
    for _ in range(2):
        assert store.score_trend("pump", *YEAR).score == [3]
        catch_up(store, clock, after_ms=3 * HOUR_MS)


def test_time_in_status_holds_each_row_until_the_next_but_not_through_a_gap(store, clock):
    def through_two_days(asset, step_s):
        seconds = np.arange(0, 2 * DAY_S, step_s)
        seconds = seconds[(seconds < 30 * 3600) | (seconds >= 35 * 3600)]
        status = np.select([seconds < 4 * 3600, seconds < 6 * 3600], [Status.warming_up, Status.off], Status.watching)
        return scores(seconds, assets=[asset], status=status, alarm=(seconds >= 20 * 3600) & (seconds < 21 * 3600))

    steps_s = {"fast": 45, "slow": 600, "hourly": 3600}
    store.write_scores([through_two_days(asset, step_s) for asset, step_s in steps_s.items()])
    spent = {Status.warming_up: 150 * MINUTE_MS, Status.off: 2 * HOUR_MS, Status.watching: 36 * HOUR_MS}
    for _ in ("from the rows", "from the summaries"):
        found = store.time_in_status(T0 + 90 * MINUTE_MS, T0 + 47 * HOUR_MS - 1)
        assert found == dict.fromkeys(steps_s, TimeInStatus(spent, HOUR_MS, without_rows_ms=5 * HOUR_MS))
        assert store.time_in_status(T0 + 90 * MINUTE_MS, T0 + 47 * HOUR_MS - 1, "slow") == {"slow": found["slow"]}
        assert store.time_in_status(T0 - DAY_MS, T0 - 1) == store.time_in_status(T0, T0 - DAY_MS) == {}
        catch_up(store, clock)


def test_one_row_holds_for_a_day_only_if_the_asset_sends_one_a_day(store, clock):
    store.write_scores([scores(range(DAY_S, 4 * DAY_S, DAY_S), assets=["daily"]), scores([DAY_S], assets=["once"])])
    catch_up(store, clock)
    found = store.time_in_status(MIDNIGHT, MIDNIGHT + 4 * DAY_MS - 1)
    assert found["daily"] == TimeInStatus({Status.watching: 3 * DAY_MS}, 0, DAY_MS)
    assert found["once"].status_ms == {Status.watching: MINUTE_MS}


def test_many_live_assets_are_counted_to_the_present(store, clock):
    assets = [f"pump-{number}" for number in range(22)]
    clock.time_ms = T0 + 6 * DAY_MS + 30 * MINUTE_MS
    store.write_scores([scores(range(6 * DAY_S - 3600, 6 * DAY_S + 1800, 300), assets=assets)])
    catch_up(store, clock)
    found = store.time_in_status(T0 + 6 * DAY_MS - HOUR_MS, T0 + 6 * DAY_MS + 30 * MINUTE_MS - 1)
    assert found == dict.fromkeys(assets, TimeInStatus({Status.watching: 90 * MINUTE_MS}, 0, 0))


def test_a_fault_does_not_widen_the_band_against_which_it_is_seen(store, clock):
    seconds = np.arange(0, 3 * DAY_S, 600)
    in_alarm = (seconds >= 20 * 3600) & (seconds < 24 * 3600)
    residual = np.where(in_alarm, 50, np.where(seconds < 40 * 3600, 1, 4)) * (-1) ** np.arange(len(seconds))
    rows = scores(seconds, np.where(in_alarm, 3, 0.5), alarm=in_alarm, actual=20 + residual[:, None], expected=20)
    store.write(chosen(rows))
    catch_up(store, clock)
    by_day = store.sensor_trends("pump", ["flow"], *YEAR)["flow"].tolerance
    assert by_day == pytest.approx([3, 3, 3, 3])  # one wild day of three is passed over
    zoomed = store.sensor_trends("pump", ["flow"], T0 + 21 * HOUR_MS, T0 + 22 * HOUR_MS, 400)["flow"]
    assert zoomed.tolerance == pytest.approx([3] * 7)
    store.write(chosen(scores([4 * DAY_S])))
    lasting = store.sensor_trends("pump", ["flow"], *YEAR)["flow"].tolerance[-1]
    assert lasting == pytest.approx(3 * np.sqrt((1 + 4**2) / 2))  # two of four are not


def test_a_new_asset_has_a_band_within_minutes_and_an_angle_goes_the_short_way(store):
    store.write(chosen(scores(range(0, 300, 30), actual=[[22, 359], [18, 1]] * 5, expected=[20, 0])))
    trends = store.sensor_trends("pump", ["flow", "current"], T0, T0 + 299_000, 2, angles=["current"])
    assert (trends["flow"].actual[0], trends["flow"].tolerance[0]) == (20, pytest.approx(6))
    assert (trends["current"].actual[0], trends["current"].tolerance[0]) == (359, pytest.approx(3))
    assert trends["current"].residual[0] == -1
    store.write(chosen(scores([0, 30], assets=["belt"])))
    assert store.sensor_trends("belt", ["flow"], T0, T0 + 60_000, 400)["flow"].tolerance == [None, None]


def test_rows_that_were_not_scored_are_not_in_the_residual(store, clock):
    store.write(chosen(scores(range(4), actual=[[0], [31], [-1], [0]], expected=[[NAN], [29], [-2], [NAN]])))
    for _ in ("from the rows", "from the summaries"):
        flow, angle = store.sensor_trends("pump", ["flow", "current"], *YEAR, angles=["current"]).values()
        assert (flow.actual, flow.expected, flow.residual) == ([7.5], [13.5], [1.5])
        assert (angle.actual, angle.expected, angle.residual) == ([0], [None], [None])
        catch_up(store, clock)


def test_pairs_are_readings_of_one_row_with_what_the_asset_was_doing(store, clock):
    rows = scores(
        [0, 1800, 3600, 5400, 7200, 10_800],
        [0.5, 0.5, 0.5, 1.5, 4, NAN],
        alarm=[0, 0, 0, 0, 1, 0],
        status=[Status.watching] * 5 + [Status.off],
        actual=[[1, 10], [2, 20], [3, NAN], [4, 40], [5, 50], [6, 60]],
    )
    store.write(chosen(rows))
    catch_up(store, clock)
    each_row = store.paired_samples("pump", "flow", "current", T0, T0 + 3 * HOUR_MS, 100)
    times_ms = [T0 + 1000 * second for second in (0, 1800, 5400, 7200, 10_800)]
    healthy, alarm = [True, True, False, False, False], [False, False, False, True, False]
    assert each_row == PairedSamples(times_ms, [1, 2, 4, 5, 6], [10, 20, 40, 50, 60], healthy, alarm)
    hourly = store.paired_samples("pump", "flow", "current", *YEAR)
    assert hourly == PairedSamples(*([column[row] for row in (0, 3, 4)] for column in vars(each_row).values()))
    assert store.paired_samples("pump", "flow", "absent", *YEAR) == PairedSamples()


def test_pairs_are_bounded_and_the_dense_rows_of_an_alarm_crowd_out_no_others(store):
    calm, in_alarm = scores(range(0, 9000, 30)), scores(range(9000, 10_000), 3, alarm=True)
    store.write(replace(chosen(calm, in_alarm), scores=[scores(range(0, 9000, 600)), in_alarm]))  # with thinned scores
    pairs = store.paired_samples("pump", "flow", "current", T0, T0 + 10**7, 50)
    assert 45 <= len(pairs.times_ms) <= 50
    assert 40 <= sum(pairs.healthy) == len(pairs.times_ms) - sum(pairs.alarm) < 47


def test_any_name_is_summarised(store, clock):
    names = ["a b,c=d", '6" pipe\\', "x' OR asset != '", "two\nlines", ""]
    store.write(chosen(replace(scores([0], assets=names, sensors=names), learner_names=('a"b', "c\\"))))
    clock.time_ms += 180_000
    assert not store.summarise(threading.Event())
    for name in names:
        assert store.score_trend(name, *YEAR).learners == {'a"b': [0.5], "c\\": [0.25]}
        assert [each.actual for each in store.sensor_trends(name, names, *YEAR).values()] == [[20]] * len(names)
    assert set(store.time_in_status(*YEAR[:2])) == set(names)
