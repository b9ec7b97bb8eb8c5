"""Accepting, relearning and undoing either: the asset stays watched throughout."""

import numpy as np
import pytest

from stream_ad import Monitor
from stream_ad.learners.batch import values_as_read
from stream_ad.learners.change import Change
from tests.patterns import pumps
from tests.plants import WARMUP, Watch, plant, readings, settings

FLOW, CURRENT, SPEED = 0, 2, 3


def with_faults(*faults, rows=2400, sensors=6):
    """Each fault is its first row, its end, its sensor and what is added to that."""
    values = plant(rows, sensors=sensors)
    for start, stop, sensor, added in faults:
        values[start:stop, sensor] += added
    return values


def growing(start, stop, rows=2400):
    """A fault of the flow that grows to 30, and then stays."""
    return 0, rows, FLOW, np.interp(np.arange(rows), [start, stop], [0, 30])


def play(values, commands, window=None, restore=False, **monitor):
    """Feed all rows, with each command before the row that is its key."""
    watch = Watch(**monitor)
    windows = range(window, len(values), window) if window else ()
    for stop in sorted({*commands, *windows, len(values)}):
        watch.feed(values[watch.rows : stop])
        if stop in commands:
            assert watch.do(commands[stop], id=str(stop)).event == "applied"
        if restore:
            snapshot, watch.monitor = watch.monitor.snapshot(), Monitor(settings(**monitor))
            assert watch.monitor.restore(snapshot) == []
    return watch


def named(watch):
    """The sensors that each raise names."""
    return [[each.sensor for each in raised.alarm.explanation.sensors] for raised in watch.raised()]


def leading(watch):
    return [sensors[0] for sensors in named(watch)]


def test_the_other_sensors_are_watched_from_the_first_row_after_an_acceptance():
    watch = play(with_faults((600, None, FLOW, 6), (622, 660, SPEED, 4), rows=1000), {620: "accept"})
    assert leading(watch) == ["flow", "speed"]
    assert "flow" not in named(watch)[1]
    assert watch.alarm[625:660].all()
    assert np.isfinite(watch.score[620:]).all()
    assert (set(watch.statuses()[620:800]), watch.statuses()[-1]) == ({"adopting"}, "watching")
    assert (np.diff(watch.progress[620:800]) > 0).all()


def test_a_second_fault_is_not_adopted_with_the_accepted_one():
    watch = play(with_faults((600, None, FLOW, 6), (700, 1300, SPEED, 4), (2000, None, SPEED, 4)), {620: "accept"})
    assert watch.alarm[705:1300].all()
    assert not watch.alarm[1450:2000].any()
    assert set(watch.statuses()[1650:]) == {"watching"}
    assert watch.alarm[2005:].all()


def test_two_acceptances_in_a_row_are_both_adopted():
    values = with_faults((600, None, FLOW, 6), (680, None, SPEED, 4), (1300, None, CURRENT, 4), rows=1400)
    watch = play(values, {620: "accept", 700: "accept"})
    assert leading(watch) == ["flow", "speed", "current"]
    assert set(watch.statuses()[900:]) == {"watching"}


@pytest.mark.parametrize("start", [910, 1250, 1800])
def test_accepting_a_growing_fault_leaves_the_other_sensors_their_limits(start):
    watch = play(with_faults(growing(600, 900), (start, start + 60, SPEED, 2.5)), {900: "accept"})
    assert leading(watch) == ["flow", "speed"]
    assert watch.alarm[start + 20 : start + 60].all()
    assert (watch.statuses()[905], watch.statuses()[-1]) == ("adopting", "watching")


def test_a_new_model_watches_the_accepted_sensor_again_and_knows_its_former_level():
    values = with_faults(growing(600, 900), (1500, 1560, FLOW, 4), (2000, None, FLOW, -30))
    watch = play(values, {900: "accept"})
    assert watch.alarm[1510:1560].all()
    assert not watch.alarm[1800:].any()


def test_an_accepted_fault_that_goes_on_growing_calls_again():
    watch = play(with_faults(growing(600, 2400)), {1000: "accept"})
    assert not watch.alarm[1000 : 1000 + WARMUP].any()
    assert leading(watch) == ["flow", "flow"]
    assert watch.alarm[1700:].all()


def test_steady_noise_seeds_its_own_warm_up():
    noise = np.random.default_rng(1).normal(0, 3, 900)
    watch = play(with_faults((600, None, FLOW, noise), rows=1500), {900: "accept"})
    assert watch.statuses()[900:] == ["adopting"] * 200 + ["watching"] * 400
    assert not watch.alarm[900:].any()


@pytest.mark.parametrize("sensors", [1, 6])
def test_a_trouble_of_every_sensor_calls_again_if_it_worsens(sensors):
    everywhere = slice(None)
    values = with_faults((600, None, everywhere, 12), (700, 720, everywhere, 20), rows=1300, sensors=sensors)
    watch = play(values, {620: "accept"})
    assert not watch.alarm[620:700].any()
    assert watch.alarm[710:720].all()
    assert (watch.alarm[1000:].any(), watch.statuses()[-1]) == (False, "watching")


def test_the_former_model_watches_while_a_new_one_is_learnt():
    watch = play(with_faults((700, 740, SPEED, 4), (1500, None, SPEED, 4), rows=1600), {600: "relearn"})
    assert set(watch.statuses()[600:]) == {"watching"}
    assert leading(watch) == ["speed", "speed"]
    assert watch.progress[600] < watch.progress[1000] < watch.progress[1400] == 1


def test_relearning_sets_only_the_standing_trouble_aside():
    watch = play(with_faults((600, None, FLOW, 6), (800, 840, SPEED, 4), rows=1600), {700: "relearn"})
    assert leading(watch) == ["flow", "speed"]
    assert (watch.statuses()[700], watch.statuses()[-1]) == ("adopting", "watching")


def test_relearning_ends_although_the_former_model_rejects_every_row():
    watch = play(with_faults((600, None, FLOW, 6), rows=1600), {600: "relearn"})
    assert watch.events() == ["applied", "raised", "cleared"]
    assert not watch.alarm[600 + 2 * WARMUP + 5 :].any()


@pytest.mark.parametrize("undone_at", [800, 1400], ids=["during the warm-up", "after it"])
def test_relearning_can_be_undone(undone_at):
    watch = play(with_faults((600, None, FLOW, 6)), {700: "relearn", undone_at: "undo_accept"})
    assert [each.can_undo_accept for each in watch.transitions if each.command] == [True, False]
    assert not watch.alarm[700:undone_at].any()
    assert watch.alarm[undone_at + 5 :].all()


def test_relearning_without_a_model_starts_the_warm_up_again():
    watch = play(plant(800), {300: "relearn"})
    assert watch.statuses().count("warming_up") == 300 + WARMUP
    assert not watch.transitions[-1].can_undo_accept


@pytest.mark.parametrize("action", ["accept", "relearn"])
@pytest.mark.parametrize("recovered_at", [1000, 1500])
def test_undoing_on_a_recovered_asset_raises_nothing(action, recovered_at):
    watch = play(with_faults((600, recovered_at, FLOW, 40), rows=1900), {900: action, 1500: "undo_accept"})
    assert watch.score[1500:].max() < 1


def test_undoing_also_empties_the_averages_of_the_fleets_patterns():
    values = pumps.pump(34, 700)
    values[410:500, 3] += 8
    watch = Watch(patterns=str(pumps.FILE), warmup=160, learners=["t2"])
    watch.feed(values[:480], pumps.SENSORS).do("accept")
    watch.feed(values[480:600], pumps.SENSORS).do("undo_accept")
    assert watch.alarm[479]
    assert not watch.feed(values[600:], pumps.SENSORS).alarm[480:].any()


def test_results_depend_neither_on_windows_nor_on_snapshots():
    faults = growing(600, 900), (1000, 1040, SPEED, 4), (1700, None, CURRENT, 5), (1900, 1930, SPEED, 4)
    commands = {720: "accept", 1750: "relearn", 2350: "undo_accept"}
    whole = play(with_faults(*faults), commands, learners=["t2", "vmf"])
    pieces = play(with_faults(*faults), commands, window=37, restore=True, learners=["t2", "vmf"])
    assert len(whole.raised()) >= 5
    assert pieces.events() == whole.events()
    assert pieces.statuses() == whole.statuses()
    np.testing.assert_array_equal(pieces.progress, whole.progress)
    np.testing.assert_allclose(pieces.learners, whole.learners, rtol=1e-4)


def test_a_wider_neighbour_changes_nothing():
    values = with_faults(growing(600, 900, 1500), rows=1500, sensors=4)
    alone = play(values, {720: "accept", 1400: "undo_accept"})
    shared = Watch()
    shared.monitor.process(readings(plant(500, 1, sensors=8), asset="other"))
    shared.feed(values[:720]).do("accept")
    shared.feed(values[720:1400]).do("undo_accept")
    shared.feed(values[1400:])
    assert shared.statuses() == alone.statuses()
    np.testing.assert_allclose(shared.score, alone.score, rtol=1e-2, atol=1e-3)


def test_modes_that_differ_only_in_the_accepted_sensor_do_not_look_like_endless_switching():
    set_point = np.interp(np.arange(1400) % 200, [0, 92, 100, 192, 200], [0, 0, 30, 30, 0])
    watch = play(with_faults((0, None, FLOW, set_point), (1210, None, FLOW, -15), rows=1400), {1240: "accept"})
    assert watch.statuses()[400:1200].count("settling") > 30
    assert np.isfinite(watch.score[1240:]).mean() > 0.85


def test_a_built_in_component_can_read_the_sensors_that_are_set_aside(monkeypatch):
    values = with_faults((600, None, FLOW, 6), rows=630)
    watch = play(values[:620], {620: "accept"})
    batches = []
    score = Change.score
    monkeypatch.setattr(Change, "score", lambda self, batch: batches.append(batch) or score(self, batch))
    watch.feed(values[620:])
    assert np.isnan(batches[-1].values[:, FLOW]).all()
    np.testing.assert_array_equal(values_as_read(batches[-1].only(slice(-1, None))), values[-1:])


def test_a_warm_up_beside_a_model_ends_on_an_asset_that_alarms_often():
    values = with_faults(*[(start, start + 3, SPEED, 8) for start in range(600, 2400, 150)], sensors=7)
    values[:500, 6] = np.nan
    watch = Watch(values)
    assert len(watch.raised()) == 12
    assert np.isfinite(watch.expected[-1, 6])
