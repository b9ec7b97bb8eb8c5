"""The API, over HTTP, on a console whose scorer the test plays."""

import csv
import io
import json

import pytest

from stream_ad import Command, Monitor, Readings, Settings
from stream_ad.backtest.labels import Labels
from stream_ad.broker import Message, Topic
from stream_ad.clock import now_ms
from stream_ad.messages.dead_letters import DeadLetter
from stream_ad.recordings.reader import read_recordings
from stream_ad.results import Status
from stream_ad.storage.sqlite import SqliteStore
from tests.console.staged import staged
from tests.servers import wait_for
from tests.storage.results import T0, transition

NOON = 1_772_366_400_000
HOUR = 3_600_000


def act(stage, action, asset="pump", **fields):
    return stage.client.post("/api/actions", json={"asset": asset, "action": action, **fields})


def rows(stage, name, **query):
    text = stage.client.get(f"/api/{name}.csv", params=query).raise_for_status().content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def tickets(stage):
    return [(ticket["state"], ticket["note"]) for ticket in stage.get("live")["tickets"]]


def test_current_alarms_are_a_list_with_the_most_urgent_first(stage):
    assert stage.get("alarms") == []
    stage.publish(stage.raised("fan", priority="low") + stage.raised("pump", priority="high") + stage.raised("belt"))
    assert [alarm["asset"] for alarm in stage.get("alarms")] == ["pump", "belt", "fan"]
    stage.publish(stage.applied(Command(asset="pump", action="acknowledge")))
    assert [alarm["asset"] for alarm in stage.get("alarms")] == ["belt", "fan", "pump"]
    assert [alarm["asset"] for alarm in stage.get("alarms", priority="low")] == ["fan"]
    assert [row["asset"] for row in rows(stage, "alarms", search="PUM", state="acknowledged")] == ["pump"]
    live = stage.get("live")
    assert (live["first"]["asset"], live["unacknowledged"], live["announcements"]) == ("belt", 2, 3)
    assert live["priorities"]["high"] == {"standing": 1, "unacknowledged": 0}


def test_an_action_is_pending_until_the_scorer_answers_and_then_in_the_journal(stage):
    stage.publish(stage.raised("pump"))
    assert act(stage, "shelve", duration_s=60, reason="part on order", user="Ana").status_code == 202
    assert tickets(stage) == [("pending", "")]
    assert stage.get("alarms")[0]["state"] == "unacknowledged"
    stage.answer()
    wait_for(lambda: ("pending", "") not in tickets(stage))
    assert stage.get("alarms")[0]["state"] == "shelved"
    (entry,) = rows(stage, "history", entries="actions")
    assert (entry["action"], entry["user"], entry["reason"]) == ("shelve", "Ana", "part on order")


def test_a_refusal_reaches_the_operator_from_the_journal_or_the_dead_letters(stage):
    stage.publish(stage.raised("pump"))
    act(stage, "unshelve")
    (command,) = stage.commands()
    pump = stage.alarms_of("pump")
    stage.publish([pump.record(pump.alarm("anomaly"), "refused", now_ms(), command, "not shelved")])
    act(stage, "acknowledge")
    (command,) = stage.commands()
    letter = DeadLetter(partition=0, offset=0, time_ms=0, rule="signature", reason="bad key", command_id=command.id)
    stage.broker.send([Message(Topic.dead_letters, None, letter.encode())])
    wait_for(lambda: tickets(stage) == [("refused", "not shelved"), ("refused", "bad key")])


@pytest.mark.parametrize(
    ("order", "status", "words"),
    [
        ({"action": "shelve"}, 422, "shelve needs duration_s"),
        ({"action": "shelve", "duration_s": 1e9}, 422, "duration_s"),
        ({"action": "comment", "reason": " "}, 422, "needs a text"),
        ({"action": "ignore_sensor", "sensor": "\ud800"}, 422, "sensor"),
        ({"action": "explode"}, 422, "action"),
        ({"action": "acknowledge", "asset": "nobody"}, 404, "No such asset"),
    ],
)
def test_a_senseless_action_is_refused_with_its_reason(stage, order, status, words):
    stage.publish(stage.raised("pump"))
    body = json.dumps({"asset": "pump", **order})
    response = stage.client.post("/api/actions", content=body, headers={"content-type": "application/json"})
    assert (response.status_code, tickets(stage)) == (status, [])
    assert words in response.json()["detail"]


def test_a_missing_secret_is_named_with_its_remedy(stage):
    assert stage.get("live")["cannot_act"] is None
    stage.heartbeat = {"behind_s": 0, "takes_commands": False}
    assert "a scorer has no command secret" in wait_for(lambda: stage.get("live")["cannot_act"])
    with staged(secret=None) as bare:
        bare.publish(bare.raised("pump"))
        response = act(bare, "acknowledge")
        assert (response.status_code, tickets(bare)) == (503, [])
        assert "STREAM_AD_SCORER__COMMAND_SECRET" in response.json()["detail"]


def test_a_silent_link_is_one_alarm_one_entry_and_one_action(stage):
    link = [f"pump-{n}" for n in range(500)]
    stage.publish([entry for asset in link for entry in stage.raised(asset, kind="no_data")])
    (alarm,) = stage.get("alarms")
    assert alarm["members"] == 500
    assert [entry["together"] for entry in stage.get("history", limit=10)["entries"]] == [500]
    assert (stage.get("load")["alarms"], len(rows(stage, "history"))) == (1, 500)
    assert act(stage, "accept", alarm["asset"], alarm_id=alarm["id"]).status_code == 422
    act(stage, "acknowledge", alarm["asset"], alarm_id=alarm["id"])
    assert len(tickets(stage)) == 1
    stage.answer()
    assert [alarm["state"] for alarm in stage.get("alarms")] == ["acknowledged"]
    stage.publish([entry for asset in link[1:] for entry in stage.cleared(asset, kind="no_data")])
    assert [(alarm["asset"], alarm["members"]) for alarm in stage.get("alarms")] == [("pump-0", 0)]


def test_the_overview_puts_the_worst_of_five_thousand_first(stage):
    stage.score([f"pump-{n}" for n in range(5000)])
    stage.score(["new"], float("nan"), Status.warming_up, progress=0.25)
    stage.publish(stage.raised("pump-4000", priority="low") + stage.raised("pump-4999", priority="high"))
    stage.publish(stage.applied(Command(asset="pump-0", action="take_out_of_service")))
    overview = stage.get("assets", limit=3)
    assert [a["name"] for a in overview["assets"]] == [
        "pump-4999",
        "pump-4000",
        "pump-0",
        "new",
        "pump-1",
        "pump-2",
        "pump-3",
    ]
    assert {key: n for key, n in overview["counts"].items() if n} == {
        "alarm": 2,
        "out_of_service": 1,
        "warming_up": 1,
        "normal": 4997,
    }
    assert (overview["assets"][3]["progress"], overview["assets"][3]["score"]) == (0.25, None)
    found = stage.get("assets", search="PUMP-499", condition="normal", offset=1, limit=2)
    assert [asset["name"] for asset in found["assets"]] == ["pump-4990", "pump-4991"]
    assert len(stage.get("alarms", state="out_of_service")) == len(stage.get("history", asset="pump-0")["entries"]) == 1


def test_a_retired_asset_leaves_the_overview_until_it_reports_again(stage):
    stage.score(["pump"])
    stage.publish(stage.applied(Command(asset="pump", action="retire")))
    assert stage.get("assets")["assets"] == []
    stage.score(["pump"])
    assert stage.get("asset", asset="pump")["condition"] == "normal"


def test_a_restarted_console_knows_the_alarms_and_does_not_take_stored_assets_for_healthy(stage):
    stage.publish(stage.raised("pump") + stage.applied(Command(asset="pump", action="shelve", duration_s=60)))
    with staged(broker=stage.broker) as restarted:
        assert restarted.get("alarms") == stage.get("alarms") != []
    stage.score(["hourly"], time_ms=now_ms() - 1_800_000)
    with staged(store=stage.store) as restarted:
        assert wait_for(lambda: restarted.get("assets")["assets"])[0]["condition"] == "unheard"
        assert len(restarted.get("trends", asset="hourly")["scores"]["times_ms"]) == 1


def test_alarms_outlast_the_store_and_the_gap_is_named():
    with staged(store=SqliteStore(":memory:")) as stage:
        stage.publish(stage.raised("pump"))
        stage.store.close()
        history = stage.get("history")
        assert (len(stage.get("alarms")), len(history["entries"])) == (1, 1)
        assert "may be missing" in history["gap"]
        for path in ("trends?asset=pump", "history.csv", "labels.csv"):
            assert stage.client.get(f"/api/{path}").status_code == 503


def test_a_filter_finds_old_entries_behind_many_newer_ones(stage):
    comment = Command(asset="fan", action="comment", reason="Smells of oil")
    stage.store.write_transitions(stage.applied(comment))
    stage.store.write_transitions([e for n in range(300) for e in stage.raised(f"pump-{n}", now_ms() + 1000 + n)])
    history = stage.get("history", search="OIL", limit=5)
    assert ([entry["command"]["id"] for entry in history["entries"]], history["gap"]) == ([comment.id], None)
    newest = stage.get("history", limit=2)
    assert ([entry["alarm"]["asset"] for entry in newest["entries"]], newest["gap"]) == (["pump-299", "pump-298"], None)


def test_trends_end_at_the_newest_reading_and_put_the_named_sensors_first(stage):
    sensors = tuple(f"s{n:02}" for n in range(20))
    for second, score in enumerate((0.25, 0.5, 4.0)):
        stage.score(["pump"], score, sensors=sensors, time_ms=NOON + 1000 * second)
    trends = stage.get("trends", asset="pump", span_ms=60_000, sensor=["s19", "absent"])
    assert (trends["end_ms"], trends["scores"]["score"]) == (NOON + 2000, [0.25, 0.5, 4.0])
    assert [sensor["name"] for sensor in trends["sensors"]] == ["s19", *sensors[:11]]
    assert trends["sensors"][0]["trend"]["expected"] == [32, 32, 32]


def test_verdicts_become_labels_and_formulas_stay_text(stage):
    def episode(asset, start_ms, *actions):
        entries = stage.raised(asset, start_ms)
        for action in actions:
            entries += stage.applied(Command(asset=asset, action=action, reason='=1+1,"x"', user="@me"))
        return entries + stage.cleared(asset, start_ms + 60_000)

    stage.publish(
        episode("=pump", NOON, "dismiss", "confirm")
        + episode("=pump", NOON + 3_600_000, "dismiss")
        + episode("fan", NOON, "acknowledge")
    )
    assert [list(row.values()) for row in rows(stage, "labels")] == [
        ["'=pump", "2026-03-01T11:59:55Z", "2026-03-01T12:01:00Z", "1"],
        ["'=pump", "2026-03-01T12:59:55Z", "2026-03-01T13:01:00Z", "0"],
    ]
    assert {(row["user"], row["reason"]) for row in rows(stage, "history", entries="actions")} == {
        ("'@me", '\'=1+1,"x"')
    }


def test_a_backtest_reads_the_exported_labels(stage, tmp_path):
    for start_ms, verdict in ((NOON + 10_000, "confirm"), (NOON + 40_000, "dismiss")):
        stage.publish(stage.raised("=pump", start_ms) + stage.applied(Command(asset="=pump", action=verdict)))
        stage.publish(stage.cleared("=pump", start_ms + 2000))
    exported, recording = tmp_path / "labels.csv", tmp_path / "=pump.csv"
    exported.write_bytes(stage.client.get("/api/labels.csv").content)
    recording.write_text("time,flow\n" + "".join(f"2026-03-01T12:00:{n:02}Z,{n}\n" for n in range(60)))
    with read_recordings([recording], Settings(), None) as recordings:
        labels = Labels(recordings, exported)
        truth = [row for chunk in recordings.assets["=pump"].chunks(100) for row in labels.of("=pump", chunk)]
    assert [second for second, faulty in enumerate(truth) if faulty] == list(range(5, 13))


def test_an_unreadable_record_does_not_stop_the_console(stage):
    stage.broker.send([Message(topic, b"k", b"\xff{") for topic in Topic if topic != Topic.readings])
    stage.publish(stage.raised("pump"))
    stage.score(["pump"], 3.0)
    assert stage.get("asset", asset="pump")["score"] == 3


def test_openapi_describes_every_route(stage):
    paths = stage.client.get("/openapi.json").json()["paths"]
    assert all(route["description"] for methods in paths.values() for route in methods.values())
    assert paths["/api/alarms"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]["type"] == "array"


def test_each_fault_has_one_label_and_chatter_does_not_split_it(stage):
    def fault(start_ms, *commands):
        entries = stage.raised("pump", start_ms)
        entries += [entry for action in commands for entry in stage.applied(Command(asset="pump", action=action))]
        return entries + stage.cleared("pump", start_ms + 10_000)

    stage.publish(unjudged := fault(NOON))
    stage.publish(fault(NOON + HOUR) + fault(NOON + HOUR + 30_000, "dismiss") + fault(NOON + 2 * HOUR, "confirm"))
    stage.publish(stage.applied(Command(asset="pump", action="confirm", alarm_id=unjudged[0].alarm.id)))
    assert [(row["start"][11:], row["end"][11:], row["label"]) for row in rows(stage, "labels")] == [
        ("11:59:55Z", "12:00:10Z", "1"),
        ("12:59:55Z", "13:00:40Z", "0"),
        ("13:59:55Z", "14:00:10Z", "1"),
    ]


def test_a_verdict_on_an_earlier_fault_is_exported_as_that_faults(stage):
    stage.publish(earlier := stage.raised("pump", NOON) + stage.cleared("pump", NOON + 10_000))
    stage.publish(stage.raised("pump", NOON + HOUR, priority="high"))
    stage.publish(stage.applied(Command(asset="pump", action="confirm", alarm_id=earlier[0].alarm.id)))
    [verdict] = rows(stage, "history", start_ms=NOON + 2 * HOUR)
    assert (verdict["alarm_id"], verdict["priority"], verdict["message"]) == (earlier[0].alarm.id, "", "")
    assert [row["event"] for row in rows(stage, "history", priority="high")] == ["raised"]
    assert [row["start"][11:] for row in rows(stage, "labels", start_ms=NOON + 2 * HOUR)] == ["11:59:55Z"]


def test_a_command_that_changes_several_alarms_is_an_entry_of_each_fault(stage):
    stage.publish(raises := stage.raised("pump", NOON) + stage.raised("pump", NOON, kind="stuck_sensor"))
    anomaly, stuck = (entry.alarm.id for entry in raises)
    stage.publish(stage.applied(Command(asset="pump", action="take_out_of_service", alarm_id=anomaly)))
    assert [row["state"] for row in rows(stage, "history", alarm_id=stuck)] == ["out_of_service", "unacknowledged"]


def test_faults_that_the_first_release_stored_under_one_id_keep_their_own_labels(stage):
    shared = {"id": "anomaly-0", "event": "cleared"}
    stage.store.write_transitions(
        [
            transition(1, 60, since=0, cleared_ms=T0 + 60_000, verdict="false_alarm", **shared),
            transition(2, 3660, since=3600, cleared_ms=T0 + 3_660_000, verdict="fault", **shared),
        ]
    )
    assert [(row["start"][11:], row["label"]) for row in rows(stage, "labels")] == [
        ("08:00:00Z", "0"),
        ("09:00:00Z", "1"),
    ]


@pytest.mark.parametrize(
    ("filters", "assets"),
    [
        ({}, ["pump-1", "pump-10"]),
        ({"asset": "pump-1"}, ["pump-1"]),
        ({"search": "P-10"}, ["pump-10"]),
        ({"priority": "high"}, ["pump-10"]),
        ({"event": "dismiss"}, ["pump-1"]),
        ({"end_ms": NOON + 1000}, ["pump-1"]),
        ({"start_ms": NOON + HOUR, "event": "raised"}, ["pump-10"]),
        ({"kind": "no_data"}, []),
    ],
)
def test_labels_follow_the_historys_filters(stage, filters, assets):
    stage.publish(stage.raised("pump-1", NOON) + stage.applied(Command(asset="pump-1", action="dismiss")))
    stage.publish(stage.raised("pump-10", NOON + HOUR, priority="high"))
    stage.publish(stage.applied(Command(asset="pump-10", action="confirm")))
    assert [row["asset"] for row in rows(stage, "labels", **filters)] == assets
    assert sorted({row["asset"] for row in rows(stage, "history", **filters)}) == assets


def test_the_worst_asset_is_first_whether_or_not_its_alarm_was_seen(stage):
    for asset, priority, score in (("a", "high", 0.2), ("b", "low", 3), ("c", "medium", 9), ("d", "medium", 16)):
        stage.score([asset], score)
        stage.publish(stage.raised(asset, priority=priority))
    stage.publish(stage.cleared("a") + stage.applied(Command(asset="d", action="acknowledge")))
    stage.publish(stage.raised("d", kind="stuck_sensor", priority="low"))
    overview = stage.get("assets")
    assert [asset["name"] for asset in overview["assets"]] == ["d", "c", "b", "a"]
    assert {key: number for key, number in overview["counts"].items() if number} == {"alarm": 3, "returned": 1}


@pytest.mark.parametrize(("action", "condition"), [("relearn", "warming_up"), ("undo_accept", "unheard")])
def test_an_asset_whose_model_has_changed_is_not_called_normal_before_its_next_reading(stage, action, condition):
    stage.score(["pump"])
    stage.publish(stage.applied(Command(asset="pump", action=action)))
    stage.publish(stage.applied(Command(asset="pump", action="comment")))
    asset = stage.get("asset", asset="pump")
    assert (asset["condition"], asset["score"]) == (condition, None)
    stage.score(["pump"])
    assert stage.get("asset", asset="pump")["condition"] == "normal"


def test_a_command_does_not_bring_a_retired_asset_back(stage):
    monitor = Monitor()
    monitor.process(Readings.of_asset("pump", ["flow"], [NOON], [[1.0]]))
    stage.score(["pump"])
    for action in ("retire", "comment"):
        stage.publish(monitor.apply(Command(asset="pump", action=action), now_ms()))
    assert stage.get("assets")["assets"] == []
    with staged(broker=stage.broker, store=stage.store) as restarted:
        assert restarted.get("assets")["assets"] == []


def test_the_load_and_the_history_count_an_unshelved_outage_once(stage):
    link = [f"pump-{n}" for n in range(30)]
    stage.publish([entry for asset in link for entry in stage.raised(asset, kind="no_data")])
    (alarm,) = stage.get("alarms")
    act(stage, "shelve", alarm["asset"], alarm_id=alarm["id"], duration_s=60, user="Ana", reason="new switch")
    stage.answer()
    assert [(each["silenced_by"], each["silence_reason"]) for each in stage.get("alarms")] == [("Ana", "new switch")]
    act(stage, "unshelve", alarm["asset"], alarm_id=alarm["id"])
    for number, command in enumerate(stage.commands()):
        stage.publish(stage.applied(command) + (stage.raised("belt") if number == 12 else []))
    announcements = stage.get("history", entries="announcements")["entries"]
    assert (sorted(entry["together"] for entry in announcements), stage.get("load")["alarms"]) == ([1, 30, 30], 3)


def test_the_load_counts_over_the_time_watched_and_at_the_priority_reached(stage):
    stage.score(["pump"], float("nan"), Status.warming_up, time_ms=now_ms() - 5 * HOUR)
    stage.score(["pump"], time_ms=now_ms() - HOUR // 3)
    stage.publish(stage.raised("pump", priority="low") + stage.risen("pump", "high") + stage.raised("belt"))
    load = stage.get("load", hours=24)
    assert load["per_hour"] == pytest.approx(6, rel=0.1)
    assert load["priorities"] == {"low": 0, "medium": 1, "high": 1}
