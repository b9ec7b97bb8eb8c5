"""A deployed model: when it watches, what is refused, freezing, rolling back, and exporting."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest

from stream_ad import Command, Monitor, Readings, Settings
from stream_ad.errors import StreamAdError
from stream_ad.monitoring.models.model_file import ModelFile
from stream_ad.results import Status
from stream_ad.state.snapshot_file import unpack
from tests.monitor.deployed import LEARNT, VALUES, deploy, deployment, learnt_model, restarted, with_step
from tests.plants import NAMES, WARMUP, Watch, plant, time_of

LATER = with_step(VALUES[2000:2600], 400)


def as_in_a_backtest(rows=2000, values=LATER, **choices):
    watch = Watch()
    watch.rows = rows
    deploy(watch, **choices)
    return watch.feed(values)


def test_a_new_asset_is_watched_from_its_first_reading():
    watch = as_in_a_backtest(user="ana", reason="approved")

    entry = watch.transitions[0]
    assert (entry.event, entry.command.user, entry.command.reason) == ("applied", "ana", "approved")
    assert entry.note == f"model {learnt_model().id} watches from the next reading, and goes on learning"
    assert set(watch.statuses()) == {"watching"}
    [raised] = watch.raised()
    assert raised.alarm.explanation.sensors[0].sensor == "flow"
    assert time_of(2400) <= raised.time_ms <= time_of(2403)
    assert raised.commissioning.model == learnt_model().id


def test_a_running_asset_scores_as_in_a_backtest_whatever_its_order_of_sensors_and_settings():
    watch = Watch(limit_factor=5, raise_after=9).feed(plant(2000, seed=4)[:, ::-1], names=NAMES[::-1])
    deploy(watch)
    watch.feed(LATER)

    np.testing.assert_array_equal(watch.score[2000:], as_in_a_backtest().score)


def test_it_watches_rows_that_are_older_than_those_it_has_learnt():
    weeks_before = as_in_a_backtest(rows=2000 - 5 * 7 * 86_400)

    np.testing.assert_allclose(weeks_before.learners, as_in_a_backtest().learners, rtol=1e-4)


def test_a_deployment_ends_what_the_former_model_had_raised():
    watch = Watch(with_step(VALUES[:700], 600))
    entry = deploy(watch)

    assert (entry.alarm.active, watch.monitor.alarms()) == (False, [])
    assert len(watch.feed(VALUES[700:1000]).raised()) == 1


def test_a_repeated_deployment_changes_nothing():
    watch, planned = Watch(VALUES[:500]), deployment()
    deploy(watch, planned)
    watch.feed(VALUES[500:600])
    before = watch.monitor.snapshot()

    assert watch.monitor.apply(planned.command, time_of(600), planned.model_bytes) == []
    assert watch.monitor.snapshot() == before


def signed_for(model_bytes):
    planned = deployment()
    command = planned.command.model_copy(update={"model": hashlib.sha256(model_bytes).hexdigest()})
    return planned._replace(command=command, model_bytes=model_bytes)


def with_card(**changes):
    return replace(learnt_model(), card=learnt_model().card.model_copy(update=changes))


REFUSED = {
    "not the one that the command was signed for": lambda: deployment()._replace(model_bytes=b"other"),
    "no model came": lambda: deployment()._replace(model_bytes=None),
    "checksum does not match": lambda: signed_for(deployment().model_bytes[:-1]),
    "not a model file": lambda: signed_for(b"\x80\x04pickle" * 10),
    "not a snapshot": lambda: deployment(replace(learnt_model(), packed=b"junk")),
    "more than limits.model_bytes": lambda: signed_for(bytes(64_000_001)),
    "the asset has no level, but has flow": lambda: deployment(with_card(watched=("level", *NAMES[1:]))),
    "does not name its sensors": lambda: deployment(with_card(watched=NAMES[1:])),
    "a row every 1 min, but the asset has one every 1 s": lambda: deployment(with_card(period_ms=60_000)),
    "plug-in learner": lambda: deployment(with_card(settings={"learners": ["t2", "other.py:Learner"]})),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_bad_model_is_refused_with_the_reason_and_the_old_one_goes_on(reason):
    watch, undisturbed = Watch(VALUES[:500]), Watch(VALUES[:500])
    entry = deploy(watch, REFUSED[reason]())

    assert entry.event == "refused"
    assert reason in entry.note
    np.testing.assert_array_equal(watch.feed(VALUES[500:600]).score, undisturbed.feed(VALUES[500:600]).score)


def test_a_refused_deployment_admits_no_asset():
    watch = Watch()
    assert deploy(watch, signed_for(b"junk")).event == "refused"
    assert not watch.monitor.assets


def test_it_survives_a_restart_at_any_point_with_other_settings():
    watch = Watch(VALUES[:500])
    watch.rows = 2000
    deploy(watch)
    second = restarted(watch, warmup=999, limit_factor=7).feed(LATER[:300])
    third = restarted(second, warmup=999, limit_factor=7).feed(LATER[300:])

    assert second.notes == third.notes == []
    np.testing.assert_array_equal(np.concatenate([second.score, third.score]), as_in_a_backtest().score)
    assert third.raised()[0].commissioning.can_roll_back
    assert third.do("rollback").event == "applied"


def test_a_rollback_brings_back_the_former_model_and_its_tuning_but_keeps_the_limits():
    watch = Watch(VALUES[:900])
    watch.do("configure", settings={"limit_factor": 2})
    assert "the live changes of limit_factor no longer hold" in deploy(watch).note
    watch.do("configure", settings={"raise_after": 5, "sensors": {"flow": {"high": 90}}})
    entry = watch.do("rollback")

    assert entry.note.endswith("the one that the asset had learnt itself watches from the next reading")
    assert entry.commissioning.model == ""
    assert entry.commissioning.settings == {"limit_factor": 2, "sensors": {"flow": {"high": 90}}}
    never_deployed = Watch(VALUES[:900], limit_factor=2).feed(VALUES[900:1400])
    np.testing.assert_allclose(watch.feed(VALUES[900:1400]).score[-100:], never_deployed.score[-100:], atol=0.02)
    assert "no deployment to roll back" in watch.do("rollback").note


def test_a_rollback_of_an_asset_that_had_no_model_begins_a_warm_up():
    watch = as_in_a_backtest()
    assert "begins a warm-up" in watch.do("rollback").note
    assert watch.feed(VALUES[: WARMUP + 1]).statuses()[-WARMUP - 1 :] == ["warming_up"] * WARMUP + ["watching"]


def learnt_arrays(watch):
    [_], [stack] = unpack(watch.monitor.export_model("pump").packed)
    wanted = {"baseline": ["mean"], "limits": ["limit"], "component.relations": ["rows", "lines", "yardstick", "age"]}
    return [stack[part].arrays[key] for part, keys in wanted.items() for key in keys]


def test_a_frozen_model_learns_nothing_and_another_does():
    for frozen in (True, False):
        watch = as_in_a_backtest(values=VALUES[2000:2001], frozen=frozen)
        before = learnt_arrays(watch)
        after = learnt_arrays(watch.feed(VALUES[2001:6000]))
        unchanged = [np.array_equal(one, other, equal_nan=True) for one, other in zip(before, after, strict=True)]
        assert all(unchanged) if frozen else not any(unchanged[:3])


def test_a_frozen_model_hands_nothing_over_and_takes_no_acceptance():
    values = plant(2600, seed=3)
    times_ms = time_of(0) + 3_600_000 * np.arange(len(values))
    source = Monitor(Settings(monitor={"warmup": 1000}))
    source.process(Readings.of_asset("pump", NAMES, times_ms[:1500], values[:1500]))
    for frozen, standing in ((True, "anomaly"), (False, "drifted_baseline")):
        watch = Watch()
        deploy(watch, model=source.export_model("pump"), frozen=frozen)
        watch.monitor.process(Readings.of_asset("pump", NAMES, times_ms[1500:], with_step(values[1500:], 100)))
        assert [alarm.kind for alarm in watch.monitor.alarms() if alarm.active] == [standing]
        for action in ("accept", "relearn") if frozen else ():
            assert "the model is frozen" in watch.do(action).note


def test_a_new_sensor_is_told_of_once_and_replaces_no_deployed_model():
    wider = np.column_stack([VALUES[2100:3000], plant(900, seed=8)[:, 0]])
    wider[:50, -1] = np.nan
    watch = as_in_a_backtest(values=VALUES[2000:2100]).feed(wider[:300]).feed(wider[300:])

    [noted] = [entry for entry in watch.transitions if entry.event == "noted"]
    assert (noted.time_ms, noted.note) == (time_of(2150), "the model does not watch extra0; train one that does")
    assert watch.monitor.export_model("pump").card.watched == NAMES


def test_a_sensor_that_joins_a_model_is_in_the_journal():
    wider = np.column_stack([VALUES[500:1000], plant(500, seed=8)[:, 0]])
    not_yet, noted = Watch(VALUES[:500]).feed(wider).transitions

    assert (not_yet.time_ms, not_yet.unwatched_sensors, noted.unwatched_sensors) == (time_of(500), ("extra0",), ())
    assert (noted.event, noted.note, noted.announced) == ("noted", "the model now watches extra0 too", False)
    assert noted.time_ms == time_of(500 + WARMUP - 1)


def test_a_relearning_ends_the_deployment_and_keeps_its_settings():
    watch = as_in_a_backtest(config=Settings(monitor={"limit_factor": 3}))
    assert watch.do("relearn").commissioning.model == ""
    assert watch.feed(VALUES[:900]).monitor.export_model("pump").card.settings["limit_factor"] == 3


def test_the_configuration_of_a_deployment_overrides_all_but_what_the_model_was_trained_with():
    planned = deployment(config=Settings(monitor={"limit_factor": 2, "inputs": ["speed"], "warmup": 5000}))
    [model] = ModelFile.from_bytes(planned.model_bytes).models.values()

    assert planned.command.settings == {"limit_factor": 2}
    assert (model.card.settings["inputs"], model.card.settings["warmup"]) == ([], WARMUP)
    assert planned.warnings == (
        "pump: the model keeps the inputs that it was trained with; train again to change that",
    )


def test_the_limits_in_the_scorers_configuration_hold_under_a_deployed_model():
    watch = Watch(sensors={"heat": {"high": 10}})
    assert "unlike in its backtest, the asset keeps its heat.high = 10" in deploy(watch).note
    assert watch.feed(VALUES[:5]).raised("limit")


def test_only_a_model_that_could_watch_by_itself_is_exported():
    assert "still warming up" in Watch(VALUES[:100]).do("export").note
    accepting = Watch(with_step(VALUES[:620], 600))
    accepting.do("accept")
    with pytest.raises(StreamAdError, match="taking on a change"):
        accepting.monitor.export_model("pump")
    assert Watch(VALUES[:LEARNT]).do("export").event == "applied"


def test_an_asset_that_has_not_reported_is_not_silent():
    watch = Watch()
    deploy(watch)

    assert watch.monitor.tick(time_of(10**6)) == []
    assert watch.monitor.statuses() == {"pump": Status.watching}
    [refused] = watch.monitor.apply(Command(asset="fan", action="rollback"), 0)
    assert refused.note == "there is no such asset"


OTHER_NAMES = [f"new_{name}" for name in NAMES]


def test_a_model_that_came_before_the_asset_and_is_for_other_sensors_gives_way_to_a_warm_up():
    watch = Watch()
    deploy(watch)
    watch.feed(with_step(VALUES[:600], 550), names=OTHER_NAMES)

    noted = watch.transitions[1]
    assert "is for other sensors than new_flow" in noted.note
    assert (noted.time_ms, noted.commissioning.model) == (time_of(0), "")
    assert watch.raised()[0].alarm.explanation.sensors[0].sensor == "new_flow"


@pytest.mark.parametrize("rows", [150, 600])
def test_a_model_of_tags_that_have_since_been_renamed_is_refused(rows):
    watch = Watch(VALUES[:500]).feed(VALUES[500 : 500 + rows], names=OTHER_NAMES)
    assert "has had no values of flow" in deploy(watch).note


def test_a_rollback_before_the_first_reading_leaves_no_sensors_behind():
    watch = Watch()
    deploy(watch)
    watch.do("rollback")
    assert watch.feed(VALUES[:5], names=OTHER_NAMES).blocks[0].sensors == [tuple(OTHER_NAMES)]


def test_the_rate_is_checked_during_a_warm_up_too():
    watch = Watch()
    watch.monitor.process(Readings.of_asset("pump", NAMES, 600_000 * np.arange(20), VALUES[:20]))
    assert "the asset has one every 10 min" in deploy(watch).note


def test_a_machine_that_can_stop_scores_as_in_a_backtest():
    config = Settings(monitor={"off_when": "speed < 46"})
    watch = Watch(VALUES[:2000], off_when="speed < 46")
    deploy(watch, config=config)

    np.testing.assert_array_equal(watch.feed(LATER).score[2000:], as_in_a_backtest(config=config).score)


def test_limits_in_the_configuration_replace_those_that_a_model_brought():
    watch = Watch()
    deploy(watch, config=Settings(monitor={"sensors": {"flow": {"high": 20, "unit": "l/s"}}}))
    [raised] = restarted(watch, sensors={"flow": {"low": 90}}).feed(VALUES[:5]).raised("limit")
    assert "below its low limit of 90 l/s" in raised.alarm.explanation.message


def test_an_undo_of_a_relearning_brings_the_deployment_back():
    watch = as_in_a_backtest()
    watch.do("relearn")
    assert restarted(watch).do("undo_accept").commissioning.model == learnt_model().id


@pytest.mark.parametrize("first_window", [300, 500, 690])
def test_a_frozen_asset_tells_of_a_new_sensor_at_its_row_however_rows_are_batched(first_window):
    wider = np.column_stack([VALUES[:700], np.where(np.arange(700) < 500, np.nan, 1)])
    empty, noted = Watch(wider[:first_window], frozen=True).feed(wider[first_window:]).transitions
    assert (empty.time_ms, noted.time_ms) == (time_of(WARMUP - 1), time_of(500))


def test_the_limit_of_a_deployment_holds_until_the_configuration_is_edited():
    configured = {"flow": {"high": 90}}
    watch = Watch(sensors=configured)
    entry = deploy(watch, config=Settings(monitor={"sensors": {"flow": {"high": 20}}}))

    assert entry.note.endswith("the scorer's configuration no longer holds in its flow.high = 90")
    for edited, limit in ((configured, 20), ({"flow": {"high": 30}}, 30), ({}, None)):
        raised = restarted(watch, sensors=edited).feed(VALUES[:5]).raised("limit")
        assert [each.alarm.explanation.sensors[0].expected for each in raised] == ([limit] if limit else [])
