"""The earlier faults beside an alarm."""

import random

import pytest
from playwright.sync_api import expect

from benchmarks.seen_before.faults import simulated
from benchmarks.seen_before.measures import searches, share_right
from stream_ad import Settings
from stream_ad.alarms.commands import Command
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import Alarm, Deviation, Explanation, Timing
from stream_ad.alarms.sentences import worded
from stream_ad.broker import Message, Topic
from stream_ad.cases.records import CaseAlarm, CaseChange
from stream_ad.clock import now_ms
from stream_ad.console.seen_before import index, reading
from stream_ad.console.seen_before.index import FaultIndex
from stream_ad.console.seen_before.signatures import LEAST_LIKENESS, MOST_SENSORS, likeness, signature_of
from stream_ad.messages import cases
from stream_ad.plant_tree import PlantTree
from stream_ad.storage.store import StoreUnavailable
from tests.console.looking import button, expect_sound_page, visit
from tests.console.staged import PASSWORD, USERS, staged
from tests.servers import wait_for

DAY_MS = 86_400_000
BLOCKED = {"flow": -30, "pressure": 1.0, "current": -2}
WORN = {"vibration": 1.8, "temperature": 5}
HOSTILE = '<img src=x onerror="alert(1)"> & Kühler'


def deviations(offs, **manner):
    return tuple(Deviation(sensor=name, actual=100 + off, expected=100, **manner) for name, off in offs.items())


def alike(one, other, kind="anomaly", **manner):
    ours = Alarm(asset="pump", kind="anomaly", explanation=Explanation(sensors=deviations(one)))
    theirs = Alarm(asset="pump", kind=kind, explanation=Explanation(sensors=deviations(other, **manner)))
    return likeness({move.sensor: move for move in signature_of(ours)}, signature_of(theirs))


def fault(stage, asset, days_ago, offs, *, over=True):
    """The entries of an anomaly that lasts an hour."""
    raised_ms = now_ms() - round(days_ago * DAY_MS)
    why = worded("anomaly", Explanation(onset_ms=raised_ms - 5000, sensors=deviations(offs)))
    entries = stage.alarms_of(asset).note(Finding("anomaly", "raised", "medium", why), raised_ms)
    return entries + (stage.cleared(asset, raised_ms + 3_600_000) if over else [])


def done(stage, asset, days_ago, action, **command):
    alarms, time_ms = stage.alarms_of(asset), now_ms() - round(days_ago * DAY_MS)
    command = Command(asset=asset, action=action, user="ana", **command)
    if verdict := alarms.judge_earlier(command, time_ms):
        return [verdict]
    return [alarms.record(alarm, "applied", time_ms, command) for alarm in alarms.after(command, time_ms)]


def close_case(stage, entry, **fields):
    added = (CaseAlarm.of(entry.alarm),)
    change = CaseChange(case_id="C-1", time_ms=now_ms(), opens=True, title="Low flow", added=added, **fields)
    stage.broker.send([Message(Topic.cases, cases.key_of(change), cases.encode(change))])
    wait_for(lambda: stage.state.cases.book.case("C-1"))


def seen(stage, entry):
    def ask():
        [answer] = stage.get("seen-before", asset=entry.alarm.asset, alarm_id=entry.alarm.id)
        return not answer["searching"] and answer

    wait_for(lambda: stage.state.cases.gap is None)
    return wait_for(ask)


def test_the_nearest_of_the_simulators_faults_is_of_the_same_kind():
    journal = simulated(seed=7, assets=8, cycles=3)
    for moment in ("raised", "cleared"):
        found = list(searches(journal, moment))
        assert sum(search.chance > 0 for search in found) >= 15
        assert share_right(found) >= 0.9
        assert not any(search.shown for search in found if not search.chance)


def test_direction_and_manner_count_most_then_proportions_and_size_least():
    larger = alike(BLOCKED, {name: 3 * off for name, off in BLOCKED.items()})
    out_of_proportion = alike(BLOCKED, BLOCKED | {"pressure": 9})
    assert alike(BLOCKED, BLOCKED) == pytest.approx(1)
    assert 0.99 > larger > 0.9 > out_of_proportion > LEAST_LIKENESS
    assert alike(BLOCKED, {"flow": -30}) > LEAST_LIKENESS
    unlike = [
        alike(BLOCKED, WORN),
        alike(BLOCKED, BLOCKED | {"flow": 30}),
        alike(BLOCKED, {"pressure": 1.0}),
        alike(BLOCKED, BLOCKED, swing=3),
        alike(BLOCKED, BLOCKED, timing=Timing(kind="runs_on")),
        alike(BLOCKED, BLOCKED, kind="stuck_sensor"),
    ]
    assert max(unlike) < LEAST_LIKENESS


def test_a_fault_without_an_alarms_first_sensor_is_never_like_it():
    """The index relies on this."""
    rest = {f"sensor-{number}": 1 for number in range(MOST_SENSORS + 3)}
    assert max(alike({"first": 1} | rest, dict(list(rest.items())[:count])) for count in range(1, 9)) < LEAST_LIKENESS


def test_like_faults_of_the_asset_and_its_peers_come_with_what_was_done(stage, monkeypatch):
    monkeypatch.setattr(reading, "PAGE_ENTRIES", 2)
    own = fault(stage, "north/pump-1", 900, BLOCKED)
    past = own + done(stage, "north/pump-1", 899, "comment", reason="Strainer cleaned")
    past += done(stage, "north/pump-1", 880, "comment", reason="Painted")
    past += fault(stage, "north/pump-1", 500, WORN)
    past += done(stage, "north/pump-1", 499, "confirm", alarm_id=own[0].alarm.id, reason="It was the strainer")
    peer = fault(stage, "south/pump-2", 30, {"flow": -10, "speed": 4})
    past += peer + done(stage, "south/pump-2", 29, "dismiss", alarm_id=peer[0].alarm.id)
    past += fault(stage, "south/pump-2", 28, WORN) + done(stage, "south/pump-2", 27, "comment", reason="Greased")
    past += fault(stage, "north/fan-1", 10, BLOCKED)
    stage.store.write_transitions(past)
    close_case(stage, own[0], owner="ana", work_order="WO-7", finding="Rags", state="closed")
    stage.publish(current := fault(stage, "north/pump-1", 0, BLOCKED, over=False))

    answer = seen(stage, current[0])
    first, second = answer["nearest"]
    assert (answer["count"], answer["confirmed"], answer["false_alarms"], answer["gap"]) == (2, 1, 1, None)
    assert (first["asset"], first["grade"], first["verdict"]) == ("north/pump-1", "very_alike", "fault")
    assert [note["reason"] for note in first["notes"]] == ["Strainer cleaned", "It was the strainer"]
    assert first["case"].items() >= {"owner": "ana", "work_order": "WO-7", "finding": "Rags"}.items()
    assert (second["asset"], second["verdict"], second["notes"]) == ("south/pump-2", "false_alarm", [])
    assert (second["shared"], second["only_then"]) == (["flow low"], ["speed high"])
    assert second["only_now"] == ["pressure high", "current low"]
    assert [each["asset"] for each in seen(stage, peer[0])["nearest"]] == ["north/pump-1"]
    assert seen(stage, own[0])["count"] == 0
    assert [each["count"] for each in stage.get("seen-before/counts", branch="north")] == [2]
    assert stage.get("seen-before/counts", branch="south") == []


def test_the_nearest_fault_in_a_case_is_given_however_many_are_nearer(stage):
    judged = fault(stage, "pump-99", 100, {"flow": -30})
    stage.store.write_transitions(
        judged + [entry for n in range(12) for entry in fault(stage, f"pump-{n}", 9, BLOCKED)]
    )
    close_case(stage, judged[0], finding="Rags")
    stage.publish(current := fault(stage, "pump-1", 0, BLOCKED, over=False))
    answer = seen(stage, current[0])
    assert (answer["count"], len(answer["nearest"]), answer["nearest"][-1]["asset"]) == (13, 11, "pump-99")


def test_a_store_that_is_down_is_told_of_and_read_when_it_is_back(stage, monkeypatch):
    def refuse(*_, **__):
        raise StoreUnavailable("the store is down")

    stage.store.write_transitions(fault(stage, "pump-2", 50, BLOCKED))
    stage.publish(fault(stage, "pump-3", 1, BLOCKED))
    stage.publish(current := fault(stage, "pump-1", 0, BLOCKED, over=False))
    monkeypatch.setattr(reading, "RETRY_S", 0)
    with monkeypatch.context() as outage:
        outage.setattr(stage.store, "transitions", refuse)
        answer = seen(stage, current[0])
    assert (answer["count"], answer["gap"]) == (1, "Earlier faults may be missing: the store is down")
    wait_for(lambda: seen(stage, current[0])["gap"] is None)
    assert seen(stage, current[0])["count"] == 2


def test_the_index_takes_entries_in_any_order_and_drops_the_oldest_faults(stage, monkeypatch):
    monkeypatch.setattr(index, "MOST_FAULTS", 20)
    entries = [entry for day in range(20, 0, -1) for entry in fault(stage, "pump-1", day, BLOCKED)]
    entries += done(stage, "pump-1", 0.5, "confirm", alarm_id=entries[10].alarm.id)
    ordered, shuffled = (FaultIndex(PlantTree(Settings().plant)) for _ in range(2))
    ordered.see(entries)
    shuffled.see(random.Random(0).sample(entries * 2, 2 * len(entries)))

    def found(faults):
        return [repr(each) for each in faults.resembling(faults.fault("pump-1", entries[-1].alarm.id))]

    assert found(ordered) == found(shuffled)
    assert (len(found(ordered)), "".join(found(ordered)).count("verdict='fault'")) == (19, 1)
    ordered.see(fault(stage, "pump-2", 0, BLOCKED))
    assert (ordered.is_full, len(found(ordered)), ordered.fault("pump-1", entries[0].alarm.id)) == (True, 17, None)


def test_each_raise_in_the_first_releases_journal_is_a_fault(stage):
    entries = fault(stage, "pump-2", 9, BLOCKED) + fault(stage, "pump-2", 8, WORN) + fault(stage, "pump-2", 7, BLOCKED)
    as_then = {"id": "anomaly-1", "began_ms": None}
    stage.publish([each.model_copy(update={"alarm": each.alarm.model_copy(update=as_then)}) for each in entries])
    stage.publish(current := fault(stage, "pump-1", 0, BLOCKED, over=False))
    assert seen(stage, current[0])["count"] == 2


def test_a_viewer_reads_what_was_found_before_and_opens_its_trends(page):
    with staged(users=USERS) as stage:
        peer = f"{HOSTILE}/pump-2"
        judged = fault(stage, peer, 40, {"flow": -25, HOSTILE: 3})
        stage.publish(judged + done(stage, peer, 39.9, "confirm", alarm_id=judged[0].alarm.id, reason=HOSTILE))
        close_case(stage, judged[0], owner=HOSTILE, work_order="WO-7", finding=HOSTILE, state="closed")
        stage.publish([entry for day in (9, 8, 7, 6) for entry in fault(stage, "pump-1", day, BLOCKED)])
        stage.publish(fault(stage, "pump-1", 0.001, BLOCKED, over=False))
        stage.past("pump-1", now_ms(), 1000, 100, sensors=tuple(BLOCKED))
        page.request.post(f"{stage.url}/api/session", data={"name": "vic", "password": PASSWORD})

        visit(page, stage.url, "alarms")
        expect(page.locator("tr", has_text="pump-1")).to_contain_text("Seen before: 5 alike, 1 confirmed")
        page.locator("table").get_by_role("link", name="pump-1").click()
        panel = page.locator(".seen-before")
        expect(panel.locator("li")).to_have_count(4)
        expect(panel.locator("li").first).to_contain_text("Very alike: flow low, pressure high, current low")
        expect(panel.locator("li").last).to_contain_text(
            f"Found: {HOSTILE}Low flow · closed · {HOSTILE} · work order WO-7"
        )
        expect(panel.get_by_role("button")).to_have_text(["Show 1 more"])
        button(panel, "Show 1 more").click()
        expect(panel.locator("li")).to_have_count(5)
        expect_sound_page(page)

        panel.locator("li").last.get_by_title("Its trends").click()
        expect(page.locator(".looking-back")).to_contain_text("flow was 25 below the expected 100")
        expect(panel).to_contain_text("No earlier fault of this asset or its peers was like this one.")
