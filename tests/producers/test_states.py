"""The text of states, from each kind of source to the topic of readings."""

import json
import math
from contextlib import closing
from threading import Event

import numpy as np
import pytest
from asyncua import ua

from producers.history.replay import Replay
from producers.log import RecurringWarnings
from producers.mqtt import Mqtt
from producers.opcua import OpcUa
from stream_ad import Readings, Row, Settings, TagValue
from stream_ad.aligning import state_tags
from stream_ad.broker.sending import reading_messages
from stream_ad.cli.sources import parse_sources
from stream_ad.recordings.reader import read_recordings
from stream_ad.storage.influx_server import InfluxServer
from tests.producers.test_opcua import LINE, plant
from tests.producers.test_runner import T, producer_of
from tests.servers import free_port, wait_for

NAMED = {"states": ["state"]}


def sent(feed, items, **tables):
    live = feed(producer_of(lambda: iter(items)), **tables).ended()
    assert live.error is None
    return [values for _, _, values in live.rows]


def test_a_state_is_held_by_the_aligner_and_other_text_is_left_out(feed, caplog):
    values = [("state", "RUN", 0), ("order", "A7", 0), ("flow", 1, 0), ("flow", "Bad", 100), ("state", "Idle", 200)]
    items = [TagValue(f"site/p.{name}", value, T + after_ms) for name, value, after_ms in values]
    items.append(TagValue("site/p.state", "RUN", T + 300, good=False))
    aligner = {"period_s": 0.1, "rules": [{"tag": "site/{asset}.{sensor}"}]}

    rows = sent(feed, items, aligner=aligner, assets={"p": NAMED}, recording={"largest_value": 99})

    assert [list(row.values()) for row in rows] == [["RUN", 1], ["RUN", None], ["Idle", None], [None, None]]
    assert "the text of a state is sent if monitor.states names it (1 so far), such as 'site/p.order" in caplog.text


@pytest.mark.parametrize(("monitor", "state"), [({}, None), ({"off_when": "state == 'idle'"}, "RUN")])
def test_a_row_keeps_its_state_only_if_that_is_named(feed, monitor, state):
    assert sent(feed, [Row("p", {"flow": 1, "state": "RUN"}, T)], monitor=monitor) == [{"flow": 1, "state": state}]


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        ("p/state", b"RUN"),
        ("p", b'{"state": "RUN"}'),
        ("p", b'{"values": [{"id": "p.state", "v": "RUN", "q": true}]}'),
        ("p", b'{"DataSetWriterName": "p", "Payload": {"state": {"Value": "RUN"}}}'),
        ("p", b'p state="RUN"'),
    ],
)
def test_every_payload_of_mqtt_and_the_bridge_can_carry_a_state(feed, topic, payload):
    assert sent(feed, Mqtt(topics=["#"]).decode(topic, payload, RecurringWarnings()), monitor=NAMED) == [
        {"state": "RUN"}
    ]


def test_the_texts_that_a_producer_remembers_are_bounded(monkeypatch):
    monkeypatch.setattr(state_tags, "REMEMBERED_TEXTS", 3)
    states = state_tags.StateTags(Settings(monitor=NAMED))
    codes = [states.coded(text) for text in ("RUN", "a", "b", "RUN", "c", "d")]

    texts = states.spelt_out(Readings.of_asset("p", ["state"], range(6), np.c_[codes])).texts

    assert sorted(filter(None, texts.values())) == ["RUN", "c", "d"]


def test_opc_ua_gives_strings_and_localised_texts(feed):
    url = f"opc.tcp://127.0.0.1:{free_port()}"
    with plant(url) as flow:
        flow.get_parent().add_variable(2, "CurrentState", ua.LocalizedText("Execute", "en"))
        live = feed(OpcUa(url=url, nodes=[LINE]), monitor={"states": ["Model", "CurrentState"]})
        wait_for(lambda: live.values("Line1/Pump7", "CurrentState") and live.values("Line1/Pump7", "Model"))
        latest = live.stop().rows[-1][2]
    assert (latest["CurrentState"], latest["Model"]) == ("Execute", "XK-4")


def test_a_replay_sends_the_states_of_a_file_as_text(tmp_path):
    (file := tmp_path / "p.csv").write_text("time,flow,state\n2026-03-01 08:00,1,RUN\n2026-03-01 08:01,2,Idle\n")
    settings = Settings(monitor=NAMED)
    with read_recordings([file], settings) as recordings:
        [readings] = Replay(recordings, speed=math.inf).play(Event())
    [message] = reading_messages(readings, settings.limits)
    assert json.loads(message.value)["values"] == {"flow": [1, 2], "state": ["RUN", "Idle"]}


def test_a_field_of_influxdb_can_be_a_state(influx, namespace):
    lines = [f'p flow=1,state="{state}",note="x" {(T + ms) * 10**6}' for ms, state in enumerate(["RUN", "Idle"])]
    with closing(InfluxServer(Settings(influx={"url": influx.url, "database": namespace}).influx)) as server:
        assert server.write(iter(lines)) == []
    settings = Settings(influx={"url": influx.url}, monitor=NAMED)

    with read_recordings(parse_sources([f"influx:{namespace}/p"], settings, None, None), settings) as recordings:
        track = recordings.assets["p"]
    assert (track.sensors, list(track.states["state"].values())) == (("flow", "state"), ["RUN", "Idle"])
