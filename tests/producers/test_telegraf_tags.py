"""Telegraf's own tags stay in names unless they are listed, since a new name is a new asset."""

from contextlib import closing

import pytest

from producers.catalogue import configure
from producers.history.measurement import read_measurement
from producers.log import RecurringWarnings
from producers.mqtt import Mqtt
from stream_ad import Settings
from stream_ad.storage.influx_server import InfluxServer
from stream_ad.time_span import TimeSpan

LINE = rb"opcua,host=3f9a,id=ns\=2;i\=5,site=a flow=1"
DOCUMENT = b'{"name": "opcua", "tags": {"host": "3f9a", "id": "ns=2;i=5", "site": "a"}, "fields": {"flow": 1}}'


@pytest.mark.parametrize("payload", [LINE, DOCUMENT])
@pytest.mark.parametrize(
    ("pairs", "table", "tag", "warned"),
    [
        ([], {}, ("opcua/3f9a/ns=2;i=5/a", "flow"), ["host", "id"]),
        (["asset_key=host"], {}, ("3f9a", "opcua/ns=2;i=5/a/flow"), ["id"]),
        (["ignore_tags=host", "ignore_tags=id"], {}, ("opcua/a", "flow"), []),
        ([], {"ignore_tags": []}, ("opcua/3f9a/ns=2;i=5/a", "flow"), []),
    ],
)
def test_host_and_id_are_warned_of_until_a_choice_is_made(caplog, payload, pairs, table, tag, warned):
    producer = configure("mqtt", Mqtt, Settings(producers={"mqtt": table}), ["topics=#", *pairs])
    (value,) = producer.for_dry_run().decode("telegraf", payload, RecurringWarnings())
    assert value.tag == tag
    assert [key for key in ("host", "id") if f"tag `{key}` is part of names" in caplog.text] == warned
    assert ("ignore_tags" in caplog.text) == bool(warned)


def test_a_measurement_can_be_named_likewise(influx, namespace, caplog):
    def assets(**recording):
        caplog.clear()
        settings = Settings(influx={"url": influx.url, "database": namespace}, recording=recording)
        span = TimeSpan.parse("2026-03-01", "2026-03-02", "UTC")
        return {asset for readings in read_measurement(server, "pump", span, settings) for asset in readings.assets}

    with closing(InfluxServer(Settings(influx={"url": influx.url, "database": namespace}).influx)) as server:
        server.write(f"pump,host=container-{n},site=a flow=1 177235200{n}000000000" for n in range(2))
        assert assets() == {"pump/container-0/a", "pump/container-1/a"} and "recording.ignore_tags" in caplog.text
        assert assets(ignore_tags=["host"]) == {"pump/a"} and "ignore_tags" not in caplog.text
