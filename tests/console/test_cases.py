"""Cases through the API: who may change them, what is refused, and that they outlast everything around them."""

import csv
import io
import time

import pytest

from stream_ad import Command, Settings
from stream_ad.broker import Message, Topic
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.cases.records import MOST_ALARMS, CaseAlarm, CaseChange
from stream_ad.clock import now_ms
from stream_ad.console.cases import editing, log
from stream_ad.console.cases.pending import PendingCaseChanges
from stream_ad.live.cases import read_cases
from stream_ad.messages.dead_letters import DeadLetter
from stream_ad.storage.store import StoreUnavailable
from tests.broker.test_recreated import delete
from tests.console.cases import change, enter, entering_changes, named, post
from tests.console.staged import PASSWORD, USERS, staged
from tests.servers import wait_for

DAY_MS = 86_400_000
FORMULA = '=HYPERLINK("x"),\n<b>'


@pytest.fixture
def stage(stage):
    stage.publish(stage.raised("north/pump") + stage.raised("south/fan", kind="limit", priority="high"))
    with entering_changes(stage):
        yield stage


def pumps_case(stage, **fields):
    return change(stage, add=[named(stage, "north/pump")], **{"title": "Low flow"} | fields)


def rows(stage, name, **query):
    text = stage.client.get(f"/api/{name}.csv", params=query).raise_for_status().text
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def held(stage, **query):
    return {each["asset"]: each["case"]["id"] for each in stage.get("cases/current", **query)["held"]}


def test_a_case_is_in_the_lists_the_history_and_the_exports_and_is_no_call(stage):
    load = stage.get("load")
    case_id = pumps_case(stage, owner=" Ana ", user="day shift")
    change(
        stage, case_id=case_id, finding=FORMULA, comment="@seen", add=[named(stage, "south/fan", "limit")], user="+b"
    )
    change(stage, case_id=case_id, remove=[named(stage, "north/pump")], state="waiting", work_order="-7")
    assert held(stage) == {"south/fan": case_id}

    def found(**query):
        return stage.get("cases", **query)["total"]

    assert found(owner="ana") == found(branch="south") == found(search="hyperl") == found(state="not_closed") == 1
    assert found(owner="an") == found(branch="north") == found(unowned=True) == found(state="open") == 0

    def users(**query):
        return [entry["user"] for entry in stage.get("history", **query)["case_entries"]]

    assert users() == users(asset="north/pump") == users(search=case_id) == ["operator", "+b", "day shift"]
    assert users(branch="south") == users(kind="limit") == users(priority="high") == ["operator", "+b"]
    assert users(entries="comments") == users(search="hyperl") == ["+b"]
    assert users(entries="announcements") == users(event="raised") == users(end_ms=now_ms() - DAY_MS) == []
    assert stage.get("history", entries="cases")["entries"] == []
    assert [entry["case"]["owner"] for entry in stage.get("history", asset="south/fan")["entries"]] == ["Ana"]

    (listed,) = rows(stage, "cases")
    assert (listed["finding"], listed["work_order"], listed["assets"]) == (f"'{FORMULA}", "'-7", "south/fan")
    assert [(row["asset"], row["owner"]) for row in rows(stage, "alarms")] == [("south/fan", "Ana"), ("north/pump", "")]
    _, second, raised = rows(stage, "history", branch="south")
    assert (second["event"], second["user"], second["reason"]) == ("case_changed", "'+b", "'@seen")
    assert (second["finding"], second["announced"], raised["case"]) == (f"'{FORMULA}", "0", case_id)
    assert {key: stage.get("load")[key] for key in ("alarms", "worst")} == {"alarms": 2, "worst": load["worst"]}


def test_a_case_outlasts_the_console_the_store_the_journal_and_its_asset(stage, monkeypatch):
    case_id = pumps_case(stage, finding="Worn seal")
    stage.publish(stage.applied(Command(asset="north/pump", action="retire")))
    before = stage.get("case", case_id=case_id)
    assert before["alarms"][0]["current"] is None
    for partition, records in stage.broker.logs.items():  # as retention does
        if not partition.topic.compacted:
            records.start = records.end

    def down(*_, **__):
        raise StoreUnavailable("InfluxDB does not answer")

    with staged(broker=stage.broker, secret=None) as later:
        monkeypatch.setattr(later.store, "transitions", down)
        assert later.get("case", case_id=case_id) == before
        assert [entry["finding"] for entry in later.get("history")["case_entries"]] == ["Worn seal"]
        assert "no command secret" in post(later, case_id=case_id, owner="ana").json()["detail"]


def test_two_consoles_agree_even_if_the_clock_of_one_is_ahead(stage):
    case_id = pumps_case(stage)
    enter(stage.broker, CaseChange(case_id=case_id, time_ms=now_ms() + DAY_MS, owner="early", finding="Worn"))
    with staged(broker=stage.broker) as other:
        change(other, case_id=case_id, owner="late")
        wait_for(lambda: stage.get("case", case_id=case_id) == other.get("case", case_id=case_id))
    case = stage.get("case", case_id=case_id)["case"]
    assert (case["owner"], case["finding"]) == ("late", "Worn")


def test_an_outage_is_one_alarm_of_its_case_whether_it_stands_or_is_over(stage):
    assets = [f"{area}/meter-{number}" for area in ("north", "south") for number in range(5)]

    def fall_silent(time_ms):
        stage.publish([entry for asset in assets for entry in stage.raised(asset, time_ms, "no_data")])

    fall_silent(now_ms() - 3 * DAY_MS)
    member = named(stage, assets[3], "no_data")
    stage.publish([entry for asset in assets for entry in stage.cleared(asset, now_ms() - 2 * DAY_MS, "no_data")])
    fall_silent(now_ms())
    past = change(stage, title="Gateway", add=[member | {"whole_outage": True}])
    (alarm,) = stage.get("case", case_id=past)["alarms"]
    assert (alarm["asset"], sorted(alarm["members"]), alarm["current"], held(stage)) == ("10 assets", assets, None, {})

    (outage,) = stage.get("alarms", kind="no_data")
    standing = change(stage, title="Gateway again", add=[{"asset": outage["asset"], "alarm_id": outage["id"]}])
    assert held(stage, branch="north") == dict.fromkeys(["5 assets", *assets], standing)
    assert stage.get("case", case_id=standing)["alarms"][0]["current"]["state"] == "unacknowledged"


def test_what_is_refused_says_why_and_changes_nothing(stage, monkeypatch):
    case_id, pump = pumps_case(stage), named(stage, "north/pump")
    for status, words, request in [
        (422, "needs a title and an alarm", {"title": "No alarm"}),
        (422, "more than spaces", {"case_id": case_id, "title": " "}),
        (422, f"already in the case {case_id}", {"title": "Twice", "add": [pump]}),
        (422, "has no alarm", {"title": "Unknown", "add": [pump | {"alarm_id": "anomaly-0-0"}]}),
        (422, "at least one alarm", {"case_id": case_id, "remove": [pump]}),
        (422, "change nothing", {"case_id": case_id, "add": [pump]}),
        (422, "4000 characters", {"case_id": case_id, "finding": "x" * 4001}),
        (422, "100 items", {"case_id": case_id, "add": [pump] * (MOST_ALARMS + 1)}),
        (404, "No such case", {"case_id": "../x", "owner": "ana"}),
    ]:
        answer = post(stage, **request)
        assert (answer.status_code, words in answer.text) == (status, True), answer.text
    monkeypatch.setattr(editing, "MOST_CHANGES", 1)
    assert "can only be closed" in post(stage, case_id=case_id, owner="ana").text
    change(stage, case_id=case_id, state="closed")
    assert "can only be closed" in post(stage, case_id=case_id, state="open").text
    assert len(stage.get("history")["case_entries"]) == 2


def test_a_case_is_not_reopened_while_another_has_its_alarm(stage):
    first = pumps_case(stage, state="closed")
    second = pumps_case(stage)
    assert f"already in the case {second}" in post(stage, case_id=first, state="waiting").text
    change(stage, case_id=second, state="closed")
    change(stage, case_id=first, state="waiting")


def test_a_viewer_sees_and_cannot_change_and_an_operator_signs_with_the_login():
    with staged(users=USERS) as stage, entering_changes(stage):
        stage.publish(stage.raised("north/pump"))
        stage.client.post("/api/session", json={"name": "ana", "password": PASSWORD}).raise_for_status()
        case_id = pumps_case(stage, user="somebody else")
        stage.client.post("/api/session", json={"name": "vic", "password": PASSWORD}).raise_for_status()
        assert post(stage, case_id=case_id, owner="vic").status_code == 403
        assert [entry["user"] for entry in stage.get("case", case_id=case_id)["entries"]] == ["ana"]


def test_a_change_waits_for_a_scorer_and_shows_its_refusal():
    with staged() as stage:
        stage.publish(stage.raised("pump"))
        stage.heartbeat = {"behind_s": 600, "takes_commands": True}
        wait_for(lambda: stage.get("live")["health"]["state"] == "behind")
        sent = post(stage, title="Low flow", add=[named(stage, "pump")]).json()
        assert (sent["state"], stage.get("cases/current")["sent"]) == ("pending", [sent])
        assert "already in the case" in post(stage, title="Again", add=[named(stage, "pump")]).text

        refusal = {"rule": "signature", "reason": "wrongly signed", "command_id": sent["id"]}
        letter = DeadLetter(partition=0, offset=0, time_ms=0, key=None, value=None, **refusal)
        stage.broker.send([Message(Topic.dead_letters, None, letter.encode())])
        wait_for(lambda: stage.get("cases/current")["sent"] == [sent | {"state": "refused", "note": "wrongly signed"}])


def test_a_change_that_live_scorers_never_answer_is_given_up(stage):
    clock_s = 0
    pending = PendingCaseChanges(stage.state.cases.book, send=lambda _: None, clock=lambda: clock_s)
    pending.submit(CaseChange(case_id="C-1", time_ms=1, owner="ana"))
    states = []
    for scorers_live in (False, True, True):
        clock_s += 100
        pending.expire_unanswered(scorers_live)
        states.append([each.state for each in pending.shown()])
    assert states == [["pending"], ["refused"], []]


def opening(case_id, state, **fields):
    alarm = CaseAlarm(asset=case_id, alarm_id="anomaly-1-1")
    return CaseChange(case_id=case_id, time_ms=1, opens=True, title="Old", state=state, added=[alarm], **fields)


def test_a_case_is_deleted_only_after_a_warning_and_for_a_change_that_was_sent(stage, monkeypatch, caplog):
    monkeypatch.setattr(log, "MOST_CASES", 10)
    enter(stage.broker, opening("C-0", "closed", finding="Worn\nseal"))
    assert stage.get("cases")["warning"] is None
    enter(stage.broker, *(opening(f"C-{number}", "open") for number in range(1, 10)))
    wait_for(lambda: stage.get("cases")["total"] == 10)
    assert "deleted for good" in stage.get("cases")["warning"]
    with monkeypatch.context() as patched:
        patched.setattr("stream_ad.console.cases.pending.MOST_PENDING", 0)
        assert post(stage, title="Low flow", add=[named(stage, "north/pump")]).status_code == 503
    assert stage.get("cases", state="closed")["total"] == 1
    pumps_case(stage)
    assert stage.get("cases", state="closed")["total"] == 0
    (line,) = (line for line in caplog.text.splitlines() if "C-0" in line)
    assert "seal" in line


def test_in_kafka_only_closed_cases_make_room_and_a_deleted_topic_is_filled_again(kafka_table, monkeypatch):
    def in_the_log():
        return {case.id for case in read_cases(broker, time.monotonic() + 60).cases()}

    monkeypatch.setattr(log, "MOST_CASES", 2)
    with KafkaBroker(Settings(kafka=kafka_table)) as broker:
        enter(broker, opening("C-open", "waiting"), opening("C-closed", "closed"))
        with staged(broker=broker) as stage, entering_changes(stage):
            stage.publish(stage.raised("north/pump") + stage.raised("fan"))
            wait_for(lambda: not stage.state.cases.gap)
            new_id = post(stage, title="Low flow", add=[named(stage, "north/pump")]).json()["case_id"]
            wait_for(lambda: stage.state.cases.book.case(new_id))
            assert in_the_log() == {"C-open", new_id}
            assert "no room" in post(stage, title="One more", add=[named(stage, "fan")]).text

            former = broker.topic_ids()[Topic.cases]
            delete(kafka_table, Topic.cases)
            wait_for(lambda: broker.topic_ids().get(Topic.cases, former) != former)
            wait_for(lambda: in_the_log() == {"C-open", new_id})
