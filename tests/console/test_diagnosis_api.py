"""What the routes of the view "Diagnose" answer."""

import numpy as np
import pytest

from stream_ad.console.diagnosis.roles import mixes_totals_with_increments
from stream_ad.settings import Settings
from stream_ad.storage.store import SensorTrend
from tests.console.turbines import DAY, END_MS, FAULT_MS, MONITOR, STEP_MS, TURBINE, wind_farm
from tests.storage import results


@pytest.fixture(scope="module")
def farm():
    with wind_farm() as stage:
        yield stage


def scatter(farm, **query):
    return farm.get("diagnosis/scatter", asset=TURBINE, x="wind", y="power", **query)


def test_a_period_of_years_is_asked_for_by_its_start(farm):
    trends = farm.get("trends", asset=TURBINE, start_ms=END_MS - 1500 * DAY)
    assert (trends["start_ms"], trends["end_ms"]) == (END_MS - 1500 * DAY, END_MS)
    assert trends["scores"]["alarm"][-1]


def test_trends_give_an_angles_means_unless_its_readings_are_asked_for(farm):
    def farthest_from_north(**query):
        trends = farm.get("trends", asset=TURBINE, span_ms=366 * DAY, sensor="yaw", **query)
        return max(min(degrees, 360 - degrees) for degrees in trends["sensors"][0]["trend"]["actual"])

    assert farthest_from_north(angles="first") < 20 < farthest_from_north()


@pytest.mark.parametrize(
    ("path", "query", "cause"),
    [
        ("trends", {"start_ms": END_MS + 1}, "must begin before it ends"),
        ("diagnosis", {"sensor": list("abcdefghijklm")}, "at most 12"),
        ("diagnosis/scatter", {"x": "a", "y": "b", "healthy_start_ms": 5}, "needs a start, and an end"),
        ("diagnosis/scatter", {"x": "a", "y": "b", "healthy_start_ms": 5, "healthy_end_ms": 4}, "an end after it"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused_with_the_cause(farm, path, query, cause):
    response = farm.client.get(f"/api/{path}", params={"asset": TURBINE, **query})
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_just_the_named_sensors_are_charted_or_else_measurements_before_inputs(farm):
    named = farm.get("diagnosis", asset=TURBINE, span_ms=DAY, sensor=["yaw", "gone", "yaw"])
    assert [(each["name"], bool(each["trend"]["times_ms"])) for each in named["sensors"]] == [
        ("yaw", True),
        ("gone", False),
    ]
    assert named["roles"] == {"inputs": ["wind"], "angles": ["yaw"], "states": ["gear"]}
    suggested = farm.get("diagnosis", asset=TURBINE, span_ms=DAY)
    assert not {"wind", "gear"} & {each["name"] for each in suggested["sensors"]}


def test_alarms_are_marked_from_their_onsets_even_with_no_entry_in_the_period(farm):
    earlier, standing = farm.get("diagnosis", asset=TURBINE, span_ms=30 * DAY)["alarms"]["spans"]
    assert (earlier["onset_ms"], earlier["cleared_ms"]) == (END_MS - 10 * DAY - 5000, END_MS - 9 * DAY)
    assert standing == {"kind": "anomaly", "onset_ms": FAULT_MS - 5000, "cleared_ms": None, "sensors": ["power"]}
    assert farm.get("diagnosis", asset=TURBINE, span_ms=STEP_MS)["alarms"]["spans"] == [standing]


def test_the_suggested_axes_are_those_of_the_power_curve(farm):
    assert farm.get("diagnosis/axes", asset=TURBINE) == {"x": "wind", "y": "power"}
    assert farm.get("diagnosis/axes", asset=TURBINE, y="wind") == {"x": "power", "y": "wind"}
    assert farm.get("diagnosis/axes", asset="unknown") == {"x": None, "y": None}


def test_the_healthy_cloud_ends_at_the_onset_and_has_no_stop_and_no_earlier_fault(farm):
    answer = scatter(farm, span_ms=7 * DAY, onset_ms=FAULT_MS)
    healthy, recent = answer["healthy"], answer["recent"]
    assert max(healthy["times_ms"]) < FAULT_MS <= min(recent["times_ms"])
    assert len(healthy["x"]) > 300
    assert np.allclose(healthy["y"], np.power(healthy["x"], 3), atol=30)
    assert np.allclose(recent["y"], np.power(recent["x"], 3) / 2, atol=30)
    assert all(recent["alarm"])


def test_a_period_that_holds_all_history_is_split(farm):
    answer = scatter(farm, span_ms=365 * DAY)
    assert answer["recent"]["start_ms"] == pytest.approx(END_MS - 5 * DAY, abs=DAY)
    assert answer["healthy"]["times_ms"][-1] < answer["recent"]["start_ms"]


def test_a_chosen_healthy_period_is_kept_to(farm):
    answer = scatter(farm, span_ms=DAY, healthy_start_ms=END_MS - 19 * DAY, healthy_end_ms=END_MS - 18 * DAY)
    assert answer["healthy"]["times_ms"] == list(range(END_MS - 19 * DAY, END_MS - 18 * DAY + 1, STEP_MS))
    in_the_fault = scatter(farm, span_ms=DAY, healthy_start_ms=FAULT_MS, healthy_end_ms=END_MS)
    assert in_the_fault["healthy"]["times_ms"] == []


def test_the_nearest_eight_peers_are_compared_and_those_without_the_sensor_are_named(farm):
    answer = farm.get("diagnosis/peers", asset=TURBINE, sensor="power", span_ms=DAY)
    assert [peer["asset"] for peer in answer["peers"]] == ["north/turbine-2", "north/turbine-3<i>"]
    assert answer["without"] == [f"south/turbine-{number}" for number in range(6)]
    assert answer["further"] == 2
    assert sum(answer["own"]["trend"]["actual"]) < 0.6 * sum(answer["peers"][0]["trend"]["actual"])
    narrowed = farm.get("diagnosis/peers", asset=TURBINE, sensor="power", span_ms=DAY, branch="north")
    assert (len(narrowed["peers"]), narrowed["without"], narrowed["further"]) == (2, [], 0)


def test_a_role_that_was_changed_live_holds_over_the_configurations(stage):
    stage.state.settings = Settings(monitor=MONITOR)
    stage.score(["pump"], sensors=("wind", "yaw", "vane"))
    stage.publish([results.commissioned(1, 0, note="changed", now={"settings": {"angles": ["va*"]}})])
    assert stage.get("diagnosis", asset="pump")["roles"] == {"inputs": ["wind"], "angles": ["vane"], "states": []}


@pytest.mark.parametrize(
    ("unscored", "is_totaliser"),
    [
        ([1000, 1010, 1020], True),
        ([0, 0, 0], False),  # a flow in a stop
        ([900, 900, 900], False),  # a valve's travel in a stop
        ([910, 890, 905], False),  # a pressure that builds up in a stop
    ],
)
def test_totals_are_told_from_other_readings_of_a_stop(unscored, is_totaliser):
    highest = [*unscored, 9, 11]
    trend = SensorTrend(times_ms=list(range(5)), expected=[None, None, None, 10, 10], highest=highest)
    assert mixes_totals_with_increments(trend) == is_totaliser
