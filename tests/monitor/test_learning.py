"""What must be caught, what must not alarm, and what must never be learnt."""

import numpy as np
import pytest

from stream_ad.monitoring.cohorts.saved_model import save_model
from tests.plants import WARMUP, Watch, plant, time_of


def test_a_healthy_plant_is_quiet_and_every_row_after_the_warm_up_is_scored():
    watch = Watch(plant(6000))
    assert watch.transitions == []
    assert watch.statuses() == ["warming_up"] * WARMUP + ["watching"] * (6000 - WARMUP)
    assert watch.progress[[0, WARMUP - 1]].tolist() == pytest.approx([1 / WARMUP, 1])
    assert np.isnan(watch.score[:WARMUP]).all()
    assert np.isfinite(watch.learners[WARMUP:, :4]).all()
    np.testing.assert_allclose(watch.shares[WARMUP:].sum(1), 1, rtol=1e-4)
    assert (watch.ranking[WARMUP:, :3] >= 0).all()


def test_a_larger_budget_lowers_the_limits():
    """A score below its statistic's mean does not depend on the limit, so only the higher ones must rise."""
    strict, usual, lax = (Watch(plant(900), false_alarms_per_month=budget) for budget in (0.001, 1, 1000))
    for lower, higher in ((strict, usual), (usual, lax)):
        assert (higher.score[WARMUP:] >= lower.score[WARMUP:]).all()
        assert np.nanmax(higher.score) > 1.2 * np.nanmax(lower.score)


def test_the_budget_sets_how_often_healthy_rows_are_over_the_limit():
    """At one row a second, 7,776 alarms a month allow each of an asset's statistics one row in a thousand."""
    watch = Watch(plant(12_000), false_alarms_per_month=7776)
    assert 1 / 2000 < np.mean(watch.score[WARMUP:] >= 1) < 1 / 50


def test_the_limit_factor_divides_the_scores():
    assert Watch(plant(500), limit_factor=2).score[-1] == pytest.approx(Watch(plant(500)).score[-1] / 2)


def test_an_alarm_explains_itself():
    values = plant(700)
    values[600:, 0] -= 5
    watch = Watch(values)
    [raised], explanation = watch.raised(), watch.monitor.alarms()[0].explanation
    assert 600 <= (raised.time_ms - time_of(0)) / 1000 < 606
    assert abs(explanation.onset_ms - time_of(600)) <= 3000
    assert "t2" in explanation.learners
    flow = explanation.sensors[0]
    assert (flow.sensor, flow.actual - flow.expected) == ("flow", pytest.approx(-5, abs=0.5))
    assert explanation.message.startswith(
        f"flow is {flow.expected - flow.actual:.1f} below the expected {flow.expected:.1f} since 2026-03-01 08:"
    )


def test_a_constant_sensor_that_moves_is_flagged():
    values = plant(700)
    values[:, 3] = 5 + 0.01 * (np.arange(700) >= 600)
    watch = Watch(values)
    assert np.isfinite(watch.score[WARMUP:]).all()
    assert watch.alarm[603:].all()
    assert not watch.alarm[:600].any()
    assert watch.first_sensor(650) == "speed"


def test_one_temperature_in_two_units_adds_no_alarms():
    values = plant(4000)
    assert Watch(np.column_stack([values, 32 + 1.8 * values[:, 4]])).transitions == []


def learnt(watch):
    """Every array of the baseline, the limits and the learners, but for what scoring remembers of the latest rows."""
    remembered = {"past", "past_doubt", "short", "long", "t2/noise", "errors", "test"}
    model = save_model(*watch.monitor._fleet.models.find(0))
    return {
        f"{name}/{key}": array
        for name in ("modes", "baseline", "limits", "t2", "rcae", "vmf")
        for key, array in (model.parts.get(name) or model.parts[f"component.{name}"]).arrays.items()
        if not {key, f"{name}/{key}"} & remembered
    }


@pytest.mark.parametrize("verdict", [None, "dismiss", "confirm"])
def test_a_long_fault_does_not_fade_and_teaches_nothing(verdict):
    values = plant(6000)
    values[1000:5000, 0] += 4
    watch = Watch(values[:1500])
    if verdict:
        watch.do(verdict)
    before = learnt(watch)
    watch.feed(values[1500:5000])
    np.testing.assert_equal(learnt(watch), before)
    assert np.median(watch.score[4500:]) == pytest.approx(np.median(watch.score[1100:1600]), rel=0.1)
    assert watch.feed(values[5000:]).events() == ["raised", *["applied"] * bool(verdict), "cleared"]
    changed_by_healthy_rows = {path for path, array in learnt(watch).items() if (array != before[path]).any()}
    assert changed_by_healthy_rows >= {"baseline/mean", "limits/powers", "t2/mean", "rcae/kernel.0", "vmf/reference"}
    assert not watch.alarm[5050:].any()
    assert watch.change[1000:1005].any()
    assert watch.change[5000:5005].any()


def test_the_same_fault_scores_alike_much_later():
    values = plant(9000)
    values[2000:2300, 2] += 4
    values[8000:8300, 2] += 4
    watch = Watch(values)
    assert len(watch.raised()) == 2
    assert np.median(watch.score[8050:8300]) == pytest.approx(np.median(watch.score[2050:2300]), rel=0.25)


def test_a_frozen_sensor_is_one_notice_and_the_others_are_still_watched():
    values = plant(1500)
    values[600:, 1] = values[600, 1]
    values[1200:, 3] += 5
    watch = Watch(values)
    [stuck] = watch.raised("stuck_sensor")
    assert stuck.alarm.explanation.message == f"pressure is stuck at {values[600, 1]:.6g} since 2026-03-01 08:10:00 UTC"
    assert watch.events("stuck_sensor") == ["raised"]
    assert [t.alarm.explanation.sensors[0].sensor for t in watch.raised()] == ["speed"]


def test_a_flow_that_stays_at_zero_stays_an_anomaly():
    values = plant(900)
    values[600:, 0] = 0
    assert Watch(values).alarm[601:].all()


def test_wild_values_leave_scores_finite_and_do_not_blind():
    values = plant(2000)
    values[50, 0] = values[450, 1] = np.nan
    values[60, 2] = values[600, 2] = 1e29
    values[500], values[700, 3] = 0, np.inf
    values[1900:, 2] += 5
    watch = Watch(values)
    assert np.isfinite(watch.learners[WARMUP:, :4]).all()
    assert not watch.alarm[750:1900].any()
    assert watch.alarm[-1]


def test_a_rise_in_variance_alone_is_caught():
    values = plant(900)
    values[600:, 4] += np.random.default_rng(5).normal(0, 2, 300)
    watch = Watch(values)
    assert watch.alarm[650:].mean() > 0.9
    assert watch.monitor.alarms()[0].explanation.message.startswith("heat swings by")


def test_a_fault_that_comes_and_goes_does_not_chatter():
    values = plant(1500)
    values[600:1200, 1] += 6 * (np.arange(600) % 50 < 10)
    watch = Watch(values)
    assert watch.events() == ["raised", "cleared"] * 3


@pytest.mark.parametrize("step", [0.1, 1, 2])
def test_coarser_rounding_is_at_worst_one_alarm_that_names_the_sensor(step):
    values = plant(4000)
    values[800:, 2] = np.round(values[800:, 2] / step) * step
    raised = Watch(values).raised()
    assert [t.alarm.explanation.sensors[0].sensor for t in raised] in ([], ["current"])


def test_a_totaliser_is_watched_by_its_increments_through_resets_and_gaps():
    counts = np.random.default_rng(2).poisson(20, 1500)
    counts[1400:] *= 3
    values = np.column_stack([plant(1500), np.cumsum(counts) % 7000])
    values[900:905, 6] = np.nan
    watch = Watch(values)
    assert not watch.alarm[:1400].any()
    assert (watch.alarm[-1], watch.first_sensor(-1), watch.actual[-1, 6]) == (True, "extra0", counts[-1])


def test_drift_too_slow_to_alarm_is_noticed_and_can_be_recommissioned():
    values = plant(24_000)
    values[:, 4] += np.arange(24_000) * 2e-4
    watch = Watch(values)
    assert watch.raised() == []
    [notice] = watch.raised("drifted_baseline")
    assert notice.alarm.priority == "low"
    assert notice.alarm.explanation.message.startswith("the normal level of heat has drifted to 53.")
    assert watch.do("accept", kind="drifted_baseline").alarm.state == "normal"
    assert len(watch.feed(plant(1000, 0) + np.eye(6)[4] * 4.8).raised("drifted_baseline")) == 1


def test_a_sensor_that_disappears_does_not_blind_or_alarm():
    values = plant(2500)
    values[2400:, 0] += 5
    watch = Watch(values[:600]).feed(values[600:, :4])
    assert not watch.alarm[:2400].any()
    assert (watch.alarm[-1], watch.first_sensor(-1)) == (True, "flow")


def test_a_sensor_that_is_added_is_learnt_while_the_others_are_watched():
    values = plant(1600)
    values[700:750, 0] += 6
    values[1500:, 5] += 6
    watch = Watch(values[:600, :5]).feed(values[600:])
    assert set(watch.statuses()[WARMUP:]) == {"watching"}
    assert [t.alarm.explanation.sensors[0].sensor for t in watch.raised()] == ["flow", "noise"]


def test_a_sensor_that_seldom_reports_is_left_out_and_holds_nothing_up():
    values = plant(2000)
    values[np.arange(2000) % 300 > 0, 5] = np.nan
    watch = Watch(values)
    assert set(watch.statuses()[WARMUP:]) == {"watching"}
    assert [(t.event, t.announced, t.unwatched_sensors) for t in watch.transitions] == [("noted", False, ("noise",))]


def test_a_single_sensor_is_watched():
    values = plant(700, sensors=1)
    values[600:] += 8
    watch = Watch(values)
    assert (watch.alarm[:600].any(), watch.alarm[-1], np.isnan(watch.learners[-1, 2])) == (False, True, True)
