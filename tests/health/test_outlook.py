"""What a sensor's reviews are taken to say. Its spread is 1, it is expected at 60, and its peaks lie 10 further out."""

import numpy as np
import pytest
from scipy.signal import lfilter

from stream_ad.console.degradation.outlook import sensor_outlook
from stream_ad.storage.health import SensorReviews
from stream_ad.storage.store import SensorDescription
from tests.health.reviews import DAY_MS, REVIEW_MS, drift

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def outlook(deviation, high=None, low=None, every_ms=REVIEW_MS, **changed):
    """The last review is at the time 0."""
    count = len(deviation)
    columns = {"expected": 60.0, "spread": 1.0, "wanders": False, "counter": False, "alarm": False, "reference": 1}
    columns |= {"highest": 70 + deviation, "lowest": 50 + deviation, "distance": np.abs(deviation)} | changed
    columns = {name: np.broadcast_to(column, count) for name, column in columns.items()}
    reviews = SensorReviews(times_ms=every_ms * np.arange(1 - count, 1), deviation=deviation, **columns)
    return sensor_outlook(reviews, SensorDescription(high=high, low=low))


def days(forecast):
    return [time_ms and time_ms / DAY_MS for time_ms in (forecast.earliest_ms, forecast.likely_ms, forecast.latest_ms)]


@pytest.mark.parametrize(("a_day", "limit"), [(0.05, {"high": 80}), (-0.05, {"low": 40})])
def test_a_limit_is_reached_by_the_peaks_and_not_by_the_mean(a_day, limit):
    found = outlook(drift(100, a_day), **limit)
    assert (found.course, found.quickening, found.forecast.side) == ("degrading", False, *limit)
    assert [found.deviation, found.weekly_change] == pytest.approx([100 * a_day, 7 * a_day], rel=0.03)
    earliest, likely, latest = days(found.forecast)
    assert 70 < earliest < likely < latest < 120
    assert likely == pytest.approx(100, abs=6)


def test_a_weekly_peak_counts_and_an_instruments_spike_does_not():
    deviation = drift(100, 0.05)
    weekly, spiked = 70 + deviation, 70 + deviation
    weekly[::14] += 3
    spiked[50] += 40
    assert days(outlook(deviation, high=80, highest=weekly).forecast)[1] == pytest.approx(43, abs=7)
    assert days(outlook(deviation, high=80, highest=spiked).forecast)[1] == pytest.approx(100, abs=8)


def test_wear_that_grows_with_the_load_is_forecast_for_full_load():
    load = np.random.default_rng(0).uniform(0.5, 1.5, 200)
    deviation = drift(100, 0.05) * load
    found = outlook(deviation, high=105, expected=60 * load, highest=60 * load + deviation)
    assert found.weekly_change == pytest.approx(0.35, rel=0.1)
    assert days(found.forecast)[1] == pytest.approx(105, abs=25)  # at the mean pace it would take 150 days and more


@pytest.mark.parametrize(
    ("limits", "outcome"),
    [({}, "no_limit"), ({"low": 0}, "no_limit"), ({"high": 74}, "passed"), ({"high": 500}, "distant")],
)
def test_why_a_trend_has_no_date(limits, outcome):
    forecast = outlook(drift(100, 0.05), **limits).forecast
    assert (forecast.outcome, forecast.likely_ms, forecast.latest_ms) == (outcome, None, None)


def test_an_angle_or_counter_has_no_date_and_a_wanderer_no_trend():
    assert outlook(drift(100, 0.05), high=80, highest=np.nan).forecast.outcome == "no_limit"
    wanderer = outlook(drift(100, 0.05), high=80, wanders=True)
    assert (wanderer.course, wanderer.forecast, wanderer.weekly_change) == ("wandering", None, None)


def test_the_far_end_may_be_never():
    forecast = outlook(drift(30, 0.05), high=106).forecast
    assert (forecast.outcome, forecast.latest_ms) == ("dated", None)


@pytest.mark.parametrize("reviews", [1, 2, 27])
def test_too_little_history(reviews):
    found = outlook(drift(20, 0.5)[:reviews], high=200)
    assert (found.course, found.beginning, found.forecast) == ("unknown", "window", None)


@pytest.mark.parametrize("in_alarm", [False, True])
@pytest.mark.parametrize(("days_ago", "course"), [(6, "unknown"), (40, "steady")])
def test_a_step_is_no_trend_even_if_it_alarmed(days_ago, course, in_alarm):
    deviation, alarm = drift(100), np.zeros(200, bool)
    deviation[-2 * days_ago :] += 3
    alarm[-2 * days_ago :][:8] = in_alarm
    deviation[-2 * days_ago + 8] -= 1.2  # the anomaly ends on a dip
    found = outlook(deviation, high=80, alarm=alarm)
    assert (found.course, found.beginning, found.forecast) == (course, "step", None)
    assert found.since_ms / DAY_MS == pytest.approx(-days_ago, abs=1)
    assert found.deviation == pytest.approx(3, abs=0.2)


def test_a_repair_or_a_new_reference_ends_a_trend_and_new_wear_has_its_own():
    repaired = outlook(np.concatenate([drift(80, 0.1), drift(2)]), high=75)
    assert (repaired.course, repaired.beginning, repaired.forecast) == ("unknown", "step", None)
    accepted = outlook(drift(100, 0.05), high=80, reference=np.repeat([1, 2], [190, 10]))
    assert (accepted.course, accepted.beginning, accepted.forecast) == ("unknown", "reference", None)
    again = outlook(np.concatenate([drift(70, 0.2), drift(40, 0.05)]))
    assert (again.course, again.weekly_change) == ("degrading", pytest.approx(0.35, rel=0.1))


def test_an_upset_that_passed_leaves_the_trend_alone():
    deviation, alarm = drift(100, 0.05), np.zeros(200, bool)
    alarm[170:182] = True
    deviation[alarm] += 50
    deviation[100] -= 30
    found = outlook(deviation, high=80, alarm=alarm)
    assert days(found.forecast)[1] == pytest.approx(100, abs=10)


def test_the_pace_is_the_present_one_and_the_earliest_date_allows_for_more():
    found = outlook(drift(100) + 5 * (np.arange(200) / 200) ** 2, high=85)
    earliest, likely, _ = days(found.forecast)
    assert (found.quickening, found.beginning) == (True, "bend")
    assert found.weekly_change > 0.55  # its mean was 0.35, and it is now 0.7
    assert earliest < 100 * (3**0.5 - 1) < likely


def test_a_return_to_the_reference_is_no_degradation():
    found = outlook(8 + drift(100, -0.05), low=40)
    assert (found.course, found.forecast) == ("recovering", None)


def test_a_sensor_that_only_meanders_is_seldom_called_degrading():
    noise = np.random.default_rng(0).normal(size=(100, 240))
    courses = [outlook(1.5 + meander).course for meander in lfilter([0.2], [1, -0.9], noise)]
    assert courses.count("degrading") <= 8


def test_rare_reviews_look_further_back_and_take_longer_to_grow_old():
    found = outlook(drift(15, 0.5), every_ms=16 * DAY_MS)
    assert (found.course, found.old_from_ms) == ("degrading", 48 * DAY_MS)


def test_reviews_without_noise_divide_by_nothing():
    assert outlook(np.full(100, 2.0), high=80).course == "steady"
    assert days(outlook(np.arange(100) / 20, high=80).forecast) == pytest.approx([50.5] * 3, abs=1.5)
