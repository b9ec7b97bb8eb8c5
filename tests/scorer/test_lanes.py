"""An asset's long work holds up no other asset, and changes no result."""

import random
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from benchmarks.faults.verdict import everything
from consumers.scorer import saving, session
from consumers.scorer.lanes import keeper, triage
from consumers.scorer.lanes.costs import CostForecast
from consumers.scorer.lanes.workers import LaneWorkers
from consumers.scorer.vitals import Vitals
from stream_ad import Monitor, Readings, Settings
from stream_ad.abandoning import Abandoned, abandoned_on
from stream_ad.broker import BrokerError, Topic
from stream_ad.messages.unpublished import KEY_PREFIX, UnpublishedFrom
from stream_ad.monitoring.movable import MovableMonitor
from tests.scorer.held_lanes import HeldWorkers
from tests.scorer.rig import WARMUP
from tests.servers import wait_for

WIDE = 6  # sensors, in place of the real bound
QUICK = {"warmup": WARMUP, "rcae": {"warmup_steps": 2}}


@pytest.fixture(autouse=True)
def few_sensors_are_wide(rig, monkeypatch):
    monkeypatch.setattr(triage, "WIDE", WIDE)
    monkeypatch.setattr(keeper, "WIDE", WIDE)
    monkeypatch.setattr(session, "_IDLE_S", 0)
    monkeypatch.setattr(session, "_BUSY_S", 0)
    rig.configure(monitor=QUICK)


@pytest.fixture
def workers(monkeypatch):
    return HeldWorkers(monkeypatch)


def neighbours(rig, kind, count):
    """Names of assets on partition 0."""
    names = (f"{kind}-{number}" for number in range(1000))
    return [name for name in names if rig.broker.partition_of(name.encode()) == 0][:count]


def noise(asset, start, stop, sensors, faulty=False):
    values = np.random.default_rng([start, *asset.encode()]).normal(size=(stop - start, sensors))
    values[:, 1] += 100 * faulty
    return Readings.of_asset(asset, [f"s{n}" for n in range(sensors)], 1000 * np.arange(start, stop), values)


def report(rig, assets, start, stop, faulty=False):
    for asset in assets:
        rig.send(noise(asset, start, stop, WIDE + 2 if asset.startswith("wide") else 3, faulty))


def steps(scorer, count=4):
    for _ in range(count):
        scorer.session.step()
    return scorer


def rows_of(rig, asset):
    return sum(asset in key for key, _ in rig.points())


def unpublished(rig):
    records = [record for own in everything(rig.broker, Topic.state).values() for record in own]
    return {key for key, value in {r.key: r.value for r in records}.items() if value and key.startswith(KEY_PREFIX)}


def crash(scorer):
    scorer.session.close()
    scorer.crash()


def test_an_alarm_does_not_wait_for_wide_assets_of_its_partition(rig, workers):
    [pump], wide = neighbours(rig, "pump", 1), neighbours(rig, "wide", 4)
    report(rig, wide, 0, WARMUP + 20)
    report(rig, [pump], 0, WARMUP + 20)
    report(rig, [*wide, pump], WARMUP + 20, WARMUP + 30, faulty=True)
    scorer = steps(rig.start())
    assert rig.events(pump) == ["raised"]
    assert [rows_of(rig, asset) for asset in wide] == [0] * 4
    waiting = scorer.partitions[0].waiting
    assert (waiting.assets, set(waiting.names), scorer.partitions[0].lag) == (4, set(wide), 8)

    workers.release()
    scorer.catch_up()
    raised = [entry.alarm for entry in rig.journal() if entry.event == "raised" and entry.alarm.asset in wide]
    assert [alarm.explanation.message[:3] for alarm in raised] == ["s1 "] * 4
    assert (scorer.partitions[0].waiting.assets, unpublished(rig)) == (0, set())
    rig.assert_undisturbed()


def test_a_new_owner_publishes_what_a_lane_had_not_and_does_not_wait_for_it_either(rig, workers):
    [pump], [wide] = neighbours(rig, "pump", 1), neighbours(rig, "wide", 1)
    report(rig, [wide, pump], 0, WARMUP - 1)
    scorer = steps(rig.start())
    workers.run_one()
    report(rig, [wide, pump], WARMUP - 1, WARMUP + 20)
    report(rig, [wide], WARMUP + 20, WARMUP + 30, faulty=True)
    crash(steps(scorer))
    assert (rows_of(rig, wide), unpublished(rig)) == (WARMUP - 1, {KEY_PREFIX + wide.encode()})

    report(rig, [pump], WARMUP + 20, WARMUP + 30, faulty=True)
    scorer = steps(rig.start())
    assert (rig.events(pump), rig.events(wide)) == (["raised"], [])
    workers.release()
    scorer.catch_up()
    assert rig.events(wide) == ["raised"]
    rig.assert_undisturbed()


def test_of_a_fleet_that_ends_its_warm_up_together_only_a_few_are_fitted_on_the_scorers_thread(
    rig, workers, monkeypatch
):
    monkeypatch.setattr(triage, "_ALLOWANCE_S", 0.004)  # two of these fits
    monkeypatch.setattr(triage, "_ALLOWED_SHARE", 0)
    pumps = neighbours(rig, "pump", 8)
    report(rig, pumps, 0, WARMUP - 1)
    scorer = steps(rig.start())
    assert workers.jobs == []
    report(rig, pumps, WARMUP - 1, WARMUP + 1)
    steps(scorer)
    assert [rows_of(rig, pump) for pump in pumps] == [WARMUP + 1] * 2 + [WARMUP - 1] * 6
    assert len(workers.jobs) == 1  # the others are fitted together

    workers.release()
    scorer.catch_up()
    assert not any(pump in scorer.session._lanes for pump in pumps)
    report(rig, pumps, WARMUP + 1, WARMUP + 20)
    scorer.catch_up()
    rig.assert_undisturbed()


@pytest.mark.parametrize(
    ("warmup", "rows", "sensors"), [(1000, 1000, 1000), (30, 30, 1000), (100_000, 100_000, 8), (10**6, 200_000, 1)]
)
def test_a_wide_fit_a_long_warm_up_and_a_long_window_are_foreseen(warmup, rows, sensors):
    forecast = CostForecast(MovableMonitor(Settings(monitor={"warmup": warmup})))
    readings = Readings.of_asset("a", list(map(str, range(sensors))), range(rows), np.zeros((rows, sensors)))
    assert forecast.long_work_s(readings)["a"] > triage._ALLOWANCE_S


def test_a_snapshot_waits_for_a_lane_but_another_partitions_does_not(rig, workers):
    [wide] = neighbours(rig, "wide", 1)
    report(rig, [wide], 0, WARMUP + 5)
    rig.tick()
    scorer = steps(rig.start())
    for owned in scorer.partitions.values():
        owned.request_snapshot()
    steps(scorer)
    assert [partition.number for partition, own in everything(rig.broker, Topic.manifests).items() if own] == [1]

    workers.release()
    scorer.stop()
    report(rig, [wide], WARMUP + 5, WARMUP + 10)
    assert rig.start().catch_up().partitions[0].reread_end == 2
    rig.assert_undisturbed()


def test_a_partition_is_not_read_while_its_lanes_are_full(rig, workers, monkeypatch):
    monkeypatch.setattr(keeper, "_MOST_WAITING_BYTES", 1000)
    [wide] = neighbours(rig, "wide", 1)
    scorer = rig.start()
    for start in range(0, 50, 10):
        report(rig, [wide], start, start + 10)
        steps(scorer)
    assert (scorer.partitions[0].waiting.records, scorer.partitions[0].lag) == (1, 5)
    workers.release()
    scorer.catch_up()
    rig.assert_undisturbed()


def test_assets_in_lanes_count_toward_the_limit(rig, workers):
    rig.configure(monitor=QUICK, limits={"assets": 2})
    first, second, third = neighbours(rig, "wide", 3)
    report(rig, [first, second, third, "pump"], 0, 5)
    workers.release()
    rig.start().catch_up()
    assert {(letter.asset, letter.rule) for letter in rig.dead_letters()} == {
        (third, "limits.assets"),
        ("pump", "limits.assets"),
    }


@pytest.mark.parametrize("seed", range(3))
def test_results_are_those_of_one_monitor_whenever_lanes_run_and_scorers_crash(rig, workers, monkeypatch, seed):
    monkeypatch.setattr(triage, "_ALLOWANCE_S", 0)
    monkeypatch.setattr(saving, "_FIRST_PART_ASSETS", 2)
    chance = random.Random(seed)
    sent = dict.fromkeys([*neighbours(rig, "wide", 2), *neighbours(rig, "pump", 3)], 0)
    scorer = rig.start()
    for _ in range(90):
        asset = chance.choice(list(sent))
        match chance.choices(["rows", "command", "class", "tick", "save", "crash"], [24, 5, 1, 3, 2, 3])[0]:
            case "rows":
                start, sent[asset] = sent[asset], sent[asset] + chance.randint(1, 60)
                report(rig, [asset], start, sent[asset], faulty=start > WARMUP and chance.random() < 0.4)
            case "command":
                rig.command(asset, chance.choice(["acknowledge", "accept", "relearn", "retire"]))
            case "class":
                rig.change_class("*", raise_after=chance.randint(1, 9))
            case "tick":
                rig.tick(after_s=chance.choice([1, 600]))
            case "save":
                for owned in scorer.partitions.values():
                    owned.request_snapshot()
            case "crash":
                crash(scorer)
                scorer = rig.start()
        steps(scorer, chance.choice([0, 0, 1, 2]))
        if workers.jobs and chance.random() < 0.5:
            workers.run_one(chance.randrange(len(workers.jobs)))
    workers.release()
    scorer.catch_up()
    assert unpublished(rig) == set()

    monkeypatch.setattr(triage.Triage, "_too_long", lambda *_: {})  # the twin has no lanes
    rig.assert_as_one_scorer()


@pytest.mark.parametrize("kind", ["pump", "wide"])
def test_rows_out_of_order_wait_for_their_turn_or_for_a_tick(rig, workers, kind):
    [asset] = neighbours(rig, kind, 1)
    workers.release()
    scorer = rig.start()
    for row in range(40):
        report(rig, [asset], row ^ 1, (row ^ 1) + 1)
        steps(scorer, 1)
    assert max(time_ms for (_, time_ms), _ in rig.points()) < 39_000
    rig.tick(after_s=10)
    scorer.catch_up()
    assert {time_ms // 1000 for (_, time_ms), _ in rig.points()} >= set(range(8, 40))
    rig.assert_undisturbed()


def test_what_has_held_the_scorer_up_once_is_done_in_lanes_the_next_time(rig, workers, monkeypatch):
    [pump] = neighbours(rig, "pump", 1)
    report(rig, [pump], 0, 10)
    vitals, slow, skipped_s = Vitals(), rig.start(), []
    slow.session._vitals = vitals
    process, monotonic = slow.session._monitor.process, time.monotonic

    def take_a_minute(readings):
        skipped_s.append(60)
        slow.crash()  # the group has moved on by then
        return process(readings)

    monkeypatch.setattr(
        session, "time", type("Time", (), {"monotonic": lambda: monotonic() + sum(skipped_s), "time": time.time})
    )
    slow.session._monitor.process = take_a_minute
    with pytest.raises(BrokerError):
        steps(slow)

    scorer = rig.start()
    scorer.session = session.ScorerSession(rig.broker, scorer.consumer, rig.settings, scorer.partitions, vitals)
    steps(scorer)
    assert (pump in scorer.session._lanes, vitals.overruns, rows_of(rig, pump)) == (True, {}, 0)
    workers.release()
    scorer.catch_up()
    assert (pump in scorer.session._lanes, rows_of(rig, pump)) == (False, 10)


def test_on_real_threads_a_short_job_passes_a_long_one():
    workers, go_on = LaneWorkers(), threading.Event()
    long_jobs = [workers.submit(go_on.wait, expected_s=15) for _ in range(4)]
    workers.submit(lambda: None, expected_s=0.01).result(timeout=60)
    wait_for(long_jobs[0].running)
    assert [job.running() for job in long_jobs] == [True, False, False, False]
    workers.close()
    go_on.set()


def test_an_abandoned_fit_ends_and_blames_no_learner(caplog):
    abandoned = threading.Event()
    abandoned.set()
    with abandoned_on(abandoned), pytest.raises(Abandoned):
        Monitor(Settings(monitor=QUICK)).process(noise("pump", 0, WARMUP, 3))
    assert not caplog.records


def test_the_stored_record_of_a_trailing_asset_is_read():
    sample = Path(__file__).parents[1] / "messages/samples/v1-unpublished.json"
    assert UnpublishedFrom.decode(sample.read_bytes()).offset == 1234


def test_lanes_catch_up_before_a_rescue_and_one_that_cannot_is_told(rig, workers):
    [wide] = neighbours(rig, "wide", 1)
    report(rig, [wide], 0, WARMUP + 5)
    scorer = steps(rig.start())
    lanes, owned = scorer.session._lanes, scorer.partitions[0]
    assert lanes.drain(patience_s=0) == {owned}
    workers.release()
    assert lanes.drain(patience_s=60) == set()
    [saved] = lanes.snapshots(owned, [wide])
    restored = Monitor(rig.settings)
    restored.restore(saved.snapshot)
    assert restored.statuses()[wide].name == "watching"
