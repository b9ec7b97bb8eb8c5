"""Settings that change while an asset runs, and a warm-up that is a duration."""

import numpy as np
import pytest

from stream_ad import Command, Monitor, Readings, Settings
from stream_ad.errors import StreamAdError
from stream_ad.monitoring.learning import thinning
from stream_ad.results import Status
from tests.monitor.deployed import VALUES, deploy, restarted, with_step
from tests.plants import NAMES, WARMUP, Watch, settings, time_of


@pytest.mark.parametrize(
    "changes",
    [
        {"limit_factor": 0.2, "raise_after": 1},
        {"false_alarms_per_month": 30, "inputs": ["speed"]},
        {"off_when": "flow > 51", "settle_s": 2},
        {"sensors": {"flow": {"high": 52, "unit": "l/s"}, "heat": {"valid": [49, 51]}}},
        {"t2": {"lags": 2}},
    ],
)
def test_a_change_does_what_a_restart_with_it_does_and_survives_one(changes):
    later = with_step(VALUES[700:1400], 600)
    live = Watch(VALUES[:700])
    by_restart = restarted(live, **changes).feed(later)
    assert live.do("configure", settings=changes).commissioning.settings == changes
    survivor = restarted(live.feed(later[:200])).feed(later[200:])

    np.testing.assert_array_equal(np.concatenate([live.score[700:], survivor.score]), by_restart.score)
    journal = live.transitions[1:] + survivor.transitions
    assert [each.alarm.explanation for each in journal] == [each.alarm.explanation for each in by_restart.transitions]
    assert not np.array_equal(by_restart.score, Watch(VALUES[:700]).feed(later).score[700:])


def test_the_journal_has_the_new_value_and_the_old_and_null_takes_a_change_back():
    watch = Watch(VALUES[:500], limit_factor=1.5)
    changed = watch.do("configure", settings={"limit_factor": 2, "sensors": {"flow": {"high": 90}}})
    assert changed.note == "limit_factor is now 2, and was 1.5; sensors.flow.high is now 90, and was unset"

    taken_back = watch.do("configure", settings={"limit_factor": None, "sensors": {"flow": {"high": None}}})
    assert taken_back.note == "limit_factor is now 1.5, and was 2; sensors.flow.high is now unset, and was 90"
    assert taken_back.commissioning.settings == {}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"limit_facter": 2}, "did you mean 'limit_factor'"),
        ({"limit_facter": None}, "did you mean 'limit_factor'"),
        ({"limit_factor": -1}, "limit_factor: Input should be greater than 0"),
        ({"sensors": {"flwo": {"high": 1}}}, "no sensor 'flwo'; did you mean 'flow'"),
        ({"off_when": "sped < 5"}, "no sensor 'sped'; did you mean 'speed'"),
        ({"inputs": ["wind*"]}, "no sensor 'wind*'"),
        ({"sensors": {"flow": {"low": 100}}}, "low must be below high"),
        ({"learners": ["t2", "other.py:Learner"]}, "changes only in the configuration"),
        ({"clear_after": 2**61}, "more rows than can be counted"),
        ({"warmup": "999999999999d"}, "ten years at most"),
        ({"rcae": {"warmup_steps": 10**9}}, "only in the configuration"),
        ({"holidays": ["2026-12-25"] * 4000}, "may have 32,000 bytes"),
    ],
)
def test_a_bad_change_is_refused_whole(changes, reason):
    watch = Watch(VALUES[:10], sensors={"flow": {"high": 90}})
    entry = watch.do("configure", settings={"raise_after": 9} | changes)

    assert (entry.event, entry.commissioning.settings) == ("refused", {})
    assert reason in entry.note


def test_a_change_that_would_replace_a_deployed_model_is_refused():
    watch = Watch(VALUES[:10])
    deploy(watch)
    assert "would replace the deployed model" in watch.do("configure", settings={"t2": {"lags": 3}}).note
    assert "would replace the deployed model" in watch.do("configure", settings={"angles": ["heat"]}).note
    assert watch.do("configure", settings={"frozen": True}).commissioning.frozen


def test_only_a_change_for_a_class_admits_an_asset_or_names_sensors_that_it_lacks():
    watch = Watch()
    changes = {"warmup": 50, "sensors": {"oil": {"high": 90}}}
    assert watch.do("configure", settings=changes).note == "there is no such asset"
    assert watch.do("configure", settings=changes, pattern="p*").event == "applied"
    assert watch.feed(VALUES[:51]).statuses()[-2:] == ["warming_up", "watching"]
    mistyped = watch.do("configure", settings={"sensors": {"flwo": {"high": 90}}}, pattern="p*")
    assert mistyped.note.endswith("but the asset has no sensor 'flwo'; did you mean 'flow'?")


def test_live_changes_that_a_new_configuration_contradicts_are_dropped_with_a_note():
    watch = Watch(VALUES[:10])
    others = {"limit_factor": 2, "sensors": {"flow": {"unit": "l/s"}, "heat": {"high": 60}}}
    watch.do("configure", settings=others)
    watch.do("configure", settings={"sensors": {"flow": {"high": 60}}})
    successor = restarted(watch, sensors={"flow": {"low": 70}})

    assert successor.notes == [
        "pump: a live change is dropped, for a bad setting: sensors.flow: low must be below high"
    ]
    assert successor.do("comment").commissioning.settings == others


def test_a_model_is_not_frozen_while_it_is_being_replaced():
    watch = Watch(VALUES[:500])
    watch.do("relearn")
    assert "freeze it after that" in watch.do("configure", settings={"frozen": True}).note


def test_an_infinity_travels_and_is_stored():
    command = Command(asset="pump", action="configure", settings={"hand_over_s": float("inf")})
    watch = Watch(VALUES[:500])
    watch.monitor.apply(Command.model_validate_json(command.model_dump_json()), 0)
    assert restarted(watch).monitor.export_model("pump").card.settings["hand_over_s"] == "Infinity"


def test_a_command_needs_its_parts():
    for action in ("deploy", "configure"):
        with pytest.raises(ValueError, match=f"{action} needs"):
            Command(asset="pump", action=action)


def test_a_duration_of_regular_rows_gives_the_model_of_as_many_rows():
    by_rows, by_time = Watch(VALUES[:900]), Watch(VALUES[:450], warmup=f"{WARMUP}s")
    successor = restarted(by_time, warmup=f"{WARMUP}s").feed(VALUES[450:900])

    assert successor.notes == []
    np.testing.assert_array_equal(np.concatenate([by_time.score, successor.score]), by_rows.score)
    assert by_time.progress[WARMUP // 2] == pytest.approx(0.5, abs=0.01)


def warm_up_rows(times_ms, at_once):
    monitor = Monitor(settings(warmup="10min"))
    statuses = []
    for first in range(0, len(times_ms), at_once):
        rows = slice(first, first + at_once)
        [scores] = monitor.process(Readings.of_asset("pump", NAMES, times_ms[rows], VALUES[:700][rows])).scores
        statuses += scores.status.tolist()
    return statuses.count(Status.warming_up)


@pytest.mark.parametrize("at_once", [7, 700])
def test_a_duration_ends_by_the_clock_unless_few_rows_came_in_it(at_once):
    rows = np.arange(700)
    assert warm_up_rows(time_of(rows + 250 * (rows >= 100)), at_once) == 350
    assert warm_up_rows(time_of(rows + 9000 * (rows >= 40)), at_once) == 60
    after_a_burst = time_of(0) + np.where(rows < 20, 10 * rows, 10_000 * (rows - 19))
    assert warm_up_rows(after_a_burst, at_once) == 80


def test_a_warm_up_is_rows_or_a_duration():
    assert Settings.load(monitor={"warmup": "60d"}).monitor.warmup_ms == 60 * 86_400_000
    assert Settings.load(monitor={"warmup": "400"}).monitor.warmup == 400
    with pytest.raises(StreamAdError, match="a number of rows, or a duration"):
        Settings.load(monitor={"warmup": "two months"})


def test_a_very_long_warm_up_is_fitted_on_blocks_from_all_of_it():
    rows = thinning.rows_to_learn(525_600, 130)

    assert 0.99 * thinning.MOST_VALUES < 130 * len(rows) <= thinning.MOST_VALUES
    assert (rows[0], rows[-1]) == (0, 525_599)
    assert (np.diff(rows) > 0).all()
    assert len(np.unique(rows % 1440)) == 1440
    assert len(thinning.rows_to_learn(20_000, 1000)) == 20_000
