"""A learner's failure is seen, and harms no other asset or learner."""

from unittest.mock import Mock

import numpy as np
import pytest

from stream_ad import Monitor, Readings, Status
from stream_ad.learners.t2.hotelling import Hotelling
from tests.monitor.plug_ins import POISON, Raises, named
from tests.plants import WARMUP, Watch, plant, readings, settings, time_of

OWN = 3  # the column of the first plug-in


def poisoned_at(rows, length=900):
    values = plant(length)
    values[rows, 0] = POISON + 1e-13 * np.arange(length)[rows]  # or the sensor would count as frozen
    return values


def notices(watch):
    transitions = [t for t in watch.transitions if t.alarm.kind == "failed_learner"]
    return [(t.event, (t.time_ms - time_of(0)) // 1000) for t in transitions]


@pytest.mark.parametrize("learner", ["Raises", "GivesNan", "Misshapen", "Scribbles"])
def test_one_bad_row_costs_one_learner_that_row_of_that_asset(learner, caplog):
    values = poisoned_at(500, length=2000)
    values[1900:, 2] += 9
    learners = ["t2", *named(learner)]
    fleet = Readings.join([readings(values, asset="pump"), readings(plant(2000, 1), asset="neighbour")])
    results = Monitor(settings(learners=learners)).process(fleet)
    own, neighbour = np.split(results.scores[0].learners, 2)

    assert np.flatnonzero(np.isnan(own[WARMUP:, OWN])).tolist() == [500 - WARMUP]
    assert own[-1, OWN] > 1  # long after its limits have learnt around that row
    np.testing.assert_allclose(own[:1900, 0], Watch(values[:1900], learners=["t2"]).learners[:, 0], rtol=1e-4)
    np.testing.assert_allclose(neighbour, Watch(plant(2000, 1), learners=learners).learners, rtol=1e-4)
    raised, cleared = (t for t in results.transitions if t.alarm.kind == "failed_learner")
    assert (raised.alarm.asset, raised.time_ms, raised.announced) == ("pump", time_of(500), True)
    assert (raised.alarm.priority, raised.alarm.explanation.message) == ("low", f"the learner {learner} is failing")
    assert (cleared.event, cleared.time_ms) == ("cleared", time_of(600))
    assert caplog.text.count(f"the learner {learner} has failed to score") == 1


def test_a_nan_does_not_stay_in_the_memory_of_a_learner_on_tensors():
    values = plant(2000)
    values[500, 0] -= 7
    values[1900:, 2] += 9
    watch = Watch(values, learners=named("NanLearner"), relations=False)
    assert notices(watch) == [("raised", 500), ("cleared", 600)]
    assert (np.isnan(watch.score[WARMUP:]).sum(), watch.alarm[-1]) == (1, True)


def test_an_asset_whose_only_learner_fails_does_not_look_healthy():
    watch = Watch(poisoned_at(slice(500, None)), learners=named("Raises"), relations=False)
    assert set(watch.statuses()[500:]) == {"unscored"}
    assert np.isnan(watch.score[500:]).all()
    assert watch.raised("failed_learner")[0].alarm.priority == "medium"
    at_once = Watch(poisoned_at(500)[:501], learners=named("Raises"), relations=False)
    assert at_once.monitor.statuses() == {"pump": Status.unscored}


@pytest.mark.parametrize("size", [1, 37])
def test_failures_do_not_depend_on_batches_or_restores(size):
    values, learners = poisoned_at([*range(450, 470), 520, 521], length=700), ["t2", *named("Raises")]
    whole, pieces = Watch(values, learners=learners), Watch(learners=learners)
    for first in range(0, len(values), size):
        pieces.feed(values[first : first + size])
        if 440 < first < 480:
            snapshot, pieces.monitor = pieces.monitor.snapshot(), Monitor(settings(learners=learners))
            assert pieces.monitor.restore(snapshot) == []
    np.testing.assert_allclose(pieces.learners, whole.learners, rtol=1e-4)
    assert notices(pieces) == notices(whole) == [("raised", 450), ("cleared", 622)]


def test_a_learner_that_keeps_failing_is_seldom_asked():
    values = poisoned_at(slice(WARMUP, None), length=WARMUP + 640)
    watch = Watch(values[:WARMUP], learners=["t2", *named("Raises")], limit_factor=100)
    Raises.calls = 0
    for row in values[WARMUP:]:
        watch.feed(row[None])
    assert 10 <= Raises.calls <= 20
    assert notices(watch) == [("raised", WARMUP)]


def test_rows_that_a_learner_declines_are_no_failure():
    watch = Watch(poisoned_at(500), learners=["t2", *named("Declines")])
    assert np.isnan(watch.learners[499:502, OWN]).tolist() == [False, True, False]
    assert (watch.transitions, watch.statuses()[500]) == ([], "watching")


def test_a_failed_fit_leaves_the_learner_out_until_the_asset_learns_again():
    learners = ["t2", *named("CannotFit")]
    watch = Watch(learners=learners)
    results = watch.monitor.process(Readings.join([readings(poisoned_at(9)), readings(plant(900), asset="other")]))
    own, other = np.split(results.scores[0].learners[:, [0, OWN]], 2)
    assert np.isnan(own[WARMUP:]).mean(0).tolist() == [0, 1]
    assert np.isfinite(other[WARMUP:]).all()
    assert [(t.alarm.asset, t.event, t.time_ms) for t in results.transitions] == [("pump", "raised", time_of(WARMUP))]

    watch.rows = 900
    assert "cannot be accepted" in watch.do("accept", kind="failed_learner").note
    watch.do("relearn")
    assert np.isfinite(watch.feed(plant(500)).learners[-1, OWN])
    assert watch.monitor.alarms() == []


def test_a_nan_in_a_fit_is_noticed_and_leaves_sound_limits():
    values = poisoned_at(9)
    values[800:, 2] += 9
    watch = Watch(values, learners=named("FitsWithNan"))
    assert notices(watch) == [("raised", WARMUP), ("cleared", WARMUP + 100)]
    assert (watch.alarm[:800].any(), watch.alarm[-1]) == (False, True)


def test_a_failed_lesson_is_undone_and_stands_until_one_succeeds():
    watch = Watch(poisoned_at(500, length=1500), learners=["t2", *named("CannotLearn")])
    (_, raised), (event, cleared) = notices(watch)
    assert (event, cleared - raised) == ("cleared", 128 + 99)  # the next lesson, and the rows of recovery
    assert np.nanmax(watch.learners[:, OWN]) < 1


def test_a_constructor_that_raises_for_one_asset_stops_nothing(caplog):
    fleet = Readings.join([readings(plant(500, sensors=sensors), asset=str(sensors)) for sensors in (2, 6)])
    monitor = Monitor(chosen := settings(learners=["t2", *named("NeedsThreeSensors")]))
    results = monitor.process(fleet)
    narrow, wide = (np.isfinite(scores.learners[-1, [0, OWN]]).tolist() for scores in results.scores)
    assert (narrow, wide) == ([True, False], [True, True])
    [notice] = results.transitions
    assert (notice.alarm.asset, notice.alarm.explanation.learners) == ("2", ("NeedsThreeSensors",))
    assert caplog.text.count("the learner NeedsThreeSensors has failed to start") == 1
    assert Monitor(chosen).restore(monitor.snapshot()) == []


def test_the_notice_names_each_learner_as_it_fails_and_recovers():
    values = poisoned_at([9, 500])
    watch = Watch(values, learners=["t2", *named("CannotFit", "Raises")])
    assert [(t.event, t.alarm.explanation.message) for t in watch.transitions] == [
        ("raised", "the learner CannotFit is failing"),
        ("worsened", "the learners CannotFit, Raises are failing"),
        ("updated", "the learner CannotFit is failing"),
    ]


def test_a_failure_while_out_of_service_calls_nobody_until_the_asset_is_back():
    values = poisoned_at(500)
    watch = Watch(values[:450], learners=["t2", *named("Raises")])
    watch.do("take_out_of_service")
    assert len(watch.transitions) == 4
    assert not any(t.announced for t in watch.feed(values[450:520]).transitions)
    watch.do("return_to_service")
    assert [(alarm.kind, alarm.state) for alarm in watch.monitor.alarms()] == [("failed_learner", "unacknowledged")]


@pytest.mark.parametrize(
    ("learner", "cause"),
    [
        ("PublicConstant", "begin a constant's name with _"),
        ("KeepsObjects", "`notes` must hold numbers or flags"),
        ("RunsOutOfMemory", "MemoryError"),
    ],
)
def test_a_learner_that_can_never_have_a_model_stops_neither_scoring_nor_snapshots(learner, cause, caplog):
    watch = Watch(plant(500), learners=["t2", *named(learner)])
    assert (np.isfinite(watch.score[WARMUP:]).all(), notices(watch)) == (True, [("raised", WARMUP)])
    assert watch.monitor.snapshot()
    assert cause in caplog.text


def test_a_lesson_that_replaced_an_array_is_undone_too():
    """The two assets have the same warm-up, so their lessons fall together."""
    learners = named("ReplacesItsArray")
    fleet = Readings.join([readings(poisoned_at(500, 1500), asset="failing"), readings(plant(1500))])
    [scores] = Monitor(settings(learners=learners)).process(fleet).scores
    np.testing.assert_array_equal(scores.score[1500:], Watch(plant(1500), learners=learners).score)


def test_a_fit_of_ours_that_runs_out_of_memory_is_tried_again(monkeypatch):
    watch = Watch(plant(500)[: WARMUP - 1])
    with monkeypatch.context() as cramped, pytest.raises(MemoryError):
        cramped.setattr(Hotelling, "fit_tensors", Mock(side_effect=MemoryError))
        watch.feed(plant(500)[WARMUP - 1 : WARMUP])
    watch.rows = WARMUP
    assert watch.feed(plant(500)[WARMUP:]).statuses()[-1] == "watching"
