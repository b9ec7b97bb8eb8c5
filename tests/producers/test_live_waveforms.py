"""Waveforms over real servers."""

import json

import pytest
from asyncua import ua

from producers.mqtt import Mqtt
from producers.opcua import OpcUa
from tests.producers.test_mqtt import broker, subscribed  # noqa: F401
from tests.producers.test_opcua import LINE, plant
from tests.producers.test_waveforms import RATE_HZ, RMS, START_MS, TONE
from tests.servers import free_port, wait_for


def test_mqtt_packets_join_a_temperature_from_another_topic(broker, feed, caplog):  # noqa: F811
    live = feed(Mqtt(port=broker.port, topics=["plant/#"]), aligner={"wait_s": 600})
    subscribed(caplog)
    packets = [
        ("plant/fan", json.dumps({"ts": START_MS + start // 2, "fs": RATE_HZ, "x": TONE[start : start + 250]}))
        for start in range(0, RATE_HZ, 250)
    ]
    temperature = ("plant/fan/temp", json.dumps({"value": 40, "ts": START_MS + 500}))
    broker.publish(*packets, temperature, ("plant/last", json.dumps({"time": START_MS, "values": {"x": 1}})))
    wait_for(lambda: live.rows)
    [(time_ms, values)] = [(time_ms, values) for asset, time_ms, values in live.stop().rows if asset == "plant/fan"]
    assert (time_ms, values["x.band_90-180Hz"], values["temp"]) == (START_MS + 1000, RMS, 40)


def test_an_opc_ua_array_gives_one_row_and_is_not_repeated(feed, caplog):
    url = f"opc.tcp://127.0.0.1:{free_port()}"
    with plant(url) as flow:
        flow.get_parent().add_variable(2, "Wave", ua.Variant(TONE, ua.VariantType.Float))
        live = feed(
            OpcUa(url=url, nodes=[LINE], repeat_s=1),
            aligner={"period_s": 0.1, "wait_s": 0.2, "max_age_s": 0.1},
            vibration={"rate_hz": RATE_HZ},
        )
        wait_for(lambda: len(live.values("Line1/Pump7", "Flow")) >= 2)
        live.stop()
    assert [rms for rms in live.values("Line1/Pump7", "Wave.rms") if rms] == [pytest.approx(0.5**0.5, rel=1e-3)]
