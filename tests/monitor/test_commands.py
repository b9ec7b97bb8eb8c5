"""Operators' commands, as timelines."""

import numpy as np
import pytest

from stream_ad import Command
from tests.plants import WARMUP, Watch, plant, time_of

VALUES = plant(5000)
SHIFT = 6 * np.eye(6)


@pytest.fixture
def alarmed():
    """`flow` has been high for 300 rows, up to row 900."""
    return Watch(VALUES[:600]).feed(VALUES[600:900] + SHIFT[0])


def state(watch):
    return {alarm.kind: alarm.state for alarm in watch.monitor.alarms()}.get("anomaly", "normal")


def test_accepting_a_set_point_ends_its_alarm_and_keeps_the_old_one_known(alarmed):
    accepted = alarmed.do("accept")
    assert (accepted.event, accepted.alarm.state, accepted.can_undo_accept) == ("applied", "normal", True)
    alarmed.feed(VALUES[900:2500] + SHIFT[0]).feed(VALUES[2500:3000]).feed(VALUES[3000:3300] + SHIFT[0])
    assert set(alarmed.statuses()[900:]) == {"watching"}
    assert not alarmed.alarm[900:].any()
    assert alarmed.feed(VALUES[3300:3400] + SHIFT[0] + SHIFT[3] / 2).alarm[-1]
    assert alarmed.first_sensor(-1) == "speed"


def test_an_early_acceptance_gathers_rows_first():
    watch = Watch(VALUES[:600]).feed(VALUES[600:620] + SHIFT[0])
    watch.do("accept")
    statuses = watch.feed(VALUES[620:1500] + SHIFT[0]).statuses()
    assert (set(statuses[620:800]), set(statuses[805:])) == ({"adopting"}, {"watching"})
    assert not watch.alarm[620:].any()


def test_accepting_more_noise_learns_it_and_regains_sensitivity():
    values = VALUES.copy()
    values[600:, 4] += np.random.default_rng(1).normal(0, 3, 4400)
    values[2500:, 0] += 2.5
    watch = Watch(values[:900])
    watch.do("accept")
    assert not watch.feed(values[900:2500]).alarm[900:].any()
    assert watch.feed(values[2500:2600]).alarm[-1]


def test_undoing_an_acceptance_brings_the_alarm_back_however_much_was_learnt(alarmed):
    alarmed.do("accept")
    alarmed.feed(VALUES[900:3000] + SHIFT[0])
    assert not alarmed.do("undo_accept").can_undo_accept
    assert alarmed.feed(VALUES[3000:3050] + SHIFT[0]).alarm[-45:].all()
    assert alarmed.do("undo_accept").note == "there is no acceptance to undo"


def test_a_second_sensor_is_announced_although_the_alarm_is_acknowledged(alarmed):
    alarmed.do("acknowledge")
    assert state(alarmed.feed(VALUES[900:1500] + SHIFT[0])) == "acknowledged"
    joined = alarmed.feed(VALUES[1500:1560] + SHIFT[0] - SHIFT[2] / 2).transitions[-1]
    assert (joined.event, joined.announced, joined.alarm.state) == ("sensor_joined", True, "unacknowledged")
    assert joined.alarm.explanation.message.startswith("current is")
    assert joined.alarm.id == alarmed.raised()[0].alarm.id


def test_a_worse_fault_is_announced_with_a_higher_priority(alarmed):
    alarmed.do("acknowledge")
    worse = alarmed.feed(VALUES[900:960] + 20 * SHIFT[0]).transitions[-1]
    assert (worse.event, worse.announced, worse.alarm.priority) == ("worsened", True, "high")


def test_a_shelf_ends_on_time_and_hides_nothing_from_the_scores(alarmed):
    alarmed.do("shelve", duration_s=60)
    assert state(alarmed.feed(VALUES[900:950] + SHIFT[0])) == "shelved"
    expired = alarmed.feed(VALUES[950:1000] + SHIFT[0]).transitions[-1]
    assert (expired.event, expired.time_ms, expired.announced) == ("shelf_expired", time_of(959), True)
    assert alarmed.alarm[900:].all()


def test_verdicts_teach_nothing(alarmed):
    assert alarmed.do("dismiss").alarm.verdict == "false_alarm"
    assert alarmed.do("confirm").alarm.verdict == "fault"
    assert alarmed.feed(VALUES[900:2500] + SHIFT[0]).alarm[900:].all()


def test_a_sensor_taken_out_stops_alarming_and_alarms_again_when_put_back(alarmed):
    assert alarmed.do("ignore_sensor", sensor="flow").ignored_sensors == ("flow",)
    assert not alarmed.feed(VALUES[900:2500] + SHIFT[0]).alarm[940:].any()
    alarmed.do("watch_sensor", sensor="flow")
    assert alarmed.feed(VALUES[2500:2520] + SHIFT[0]).alarm[-1]
    assert alarmed.do("ignore_sensor", sensor="flw").note == "the asset has no sensor called 'flw'"


def test_relearning_starts_a_new_warm_up(alarmed):
    alarmed.do("relearn")
    assert alarmed.monitor.alarms() == []
    alarmed.feed(VALUES[900:1500] + SHIFT[0])
    assert alarmed.statuses()[900:] == ["adopting"] * WARMUP + ["watching"] * (600 - WARMUP)
    assert not alarmed.alarm[900:].any()


def test_out_of_service_silences_every_kind(alarmed):
    alarmed.do("take_out_of_service")
    assert not any(t.announced for t in alarmed.monitor.tick(time_of(2000)))
    alarmed.do("return_to_service")
    assert {a.kind: a.state for a in alarmed.monitor.alarms()} == dict.fromkeys(
        ["anomaly", "no_data"], "unacknowledged"
    )


def test_retiring_ends_the_alarms_and_frees_the_place(alarmed):
    assert alarmed.do("retire").alarm.state == "normal"
    assert not alarmed.monitor.assets
    assert alarmed.do("acknowledge").note == "there is no such asset"


def test_a_repeated_command_changes_nothing_even_when_its_id_is_forgotten(alarmed):
    commands = [Command(asset="pump", action="comment", issued_ms=1 + n) for n in range(200)]
    assert all(alarmed.monitor.apply(command, time_of(900)) for command in commands)
    assert not any(alarmed.monitor.apply(command, time_of(901)) for command in commands)


def test_a_command_for_an_alarm_that_is_over_is_refused(alarmed):
    assert alarmed.do("accept", alarm_id="an earlier one").event == "refused"
    assert alarmed.do("accept", kind="no_data").event == "refused"
    assert state(alarmed) == "unacknowledged"


def test_a_growing_fault_does_not_stay_at_a_low_priority():
    values = plant(4000)
    values[600:, 0] += np.linspace(2, 30, 3400)
    watch = Watch(values)
    medium = next(t for t in watch.transitions if t.alarm.priority == "medium")
    assert 8 <= medium.alarm.explanation.score < 12.5
