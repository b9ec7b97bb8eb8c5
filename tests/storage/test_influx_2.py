"""What is particular to InfluxDB 2, against a real 2.7. These run with `make test-influxdb-2`."""

import time
from contextlib import closing

import pytest

from stream_ad.cli.checks.influx import check_influx
from stream_ad.cli.sources import parse_sources
from stream_ad.settings import Settings
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.influx_server import InfluxServer
from stream_ad.storage.store import StoreUnavailable
from tests.storage.influx_2 import ADMIN_TOKEN, ORG
from tests.storage.results import T0, scores


@pytest.fixture
def settings(influx_2, namespace):
    usual = {"url": influx_2.url, "org": ORG, "bucket": namespace, "token": ADMIN_TOKEN, "timeout_s": 60}
    return lambda **given: Settings(influx=usual | given)


def test_an_absent_bucket_is_created_and_read(settings, namespace):
    assert check_influx(settings()).endswith(f"takes writes to {namespace}, and lets them be read")


def test_a_token_that_only_writes_serves_the_writer_and_fails_the_check_until_one_reads(influx_2, settings, namespace):
    bucket_id = influx_2.bucket(namespace)
    writes, reads = influx_2.token(bucket_id, "write"), influx_2.token(bucket_id, "read")
    with closing(InfluxStore(settings(token=writes).influx)) as store:
        assert store.prepare() and store.write_scores([scores([0])]) == []
        for question in (store.latest_scores, lambda: store.sensor_names("pump")):
            with pytest.raises(StoreUnavailable, match="set STREAM_AD_INFLUX__READ_TOKEN"):
                question()
    with pytest.raises(StoreUnavailable, match="set STREAM_AD_INFLUX__READ_TOKEN"):
        check_influx(settings(token=writes))
    assert check_influx(settings(token=writes, read_token=reads))
    assert check_influx(settings(token=influx_2.token(bucket_id, "read", "write")))
    with closing(InfluxStore(settings(token=None, read_token=reads).influx)) as store:
        assert list(store.latest_scores()) == ["pump"]


def test_wrong_settings_are_named(influx_2, settings, namespace):
    bucket_id = influx_2.bucket(namespace)
    for given, advice in [
        ({"bucket": bucket_id}, "the bucket's name"),
        ({"bucket": "absent", "token": influx_2.token(bucket_id, "write")}, "cannot create one"),
        ({"token": influx_2.token(bucket_id, "read")}, "insufficient permissions for write"),
        ({"read_token": "hunter2"}, "READ_TOKEN"),
        ({"org": "other"}, "influx.org"),
        ({"org": None}, "influx.org"),
        ({"token": None, "bucket": None}, "influx.token"),
    ]:
        with pytest.raises(StoreUnavailable, match=advice):
            check_influx(settings(**given))


def map_as_default(influx_2, database, bucket_id):
    mapping = {"database": database, "retention_policy": "autogen", "default": True}
    influx_2.api("POST", "dbrps", orgID=influx_2.org_id, bucketID=bucket_id, **mapping)


def test_a_bucket_that_was_taken_over_from_version_1_is_read(influx_2, settings, namespace):
    upgraded = settings(bucket=f"{namespace}/autogen")
    bucket_id = influx_2.bucket(upgraded.influx.bucket)
    with pytest.raises(StoreUnavailable, match="dbrp create --default"):
        check_influx(upgraded)
    map_as_default(influx_2, namespace, bucket_id)
    assert check_influx(upgraded)


def test_a_name_that_queries_take_for_another_bucket_fails_the_check(influx_2, settings, namespace):
    map_as_default(influx_2, namespace, influx_2.bucket(f"other-{namespace}"))
    with pytest.raises(StoreUnavailable, match="did not find the point"):
        check_influx(settings())


def test_bad_points_cost_no_others(influx_2, settings, namespace):
    influx_2.bucket(namespace, retention_s=86_400)
    now = round(time.time() - T0 / 1000)
    with closing(InfluxServer(settings().influx)) as server, closing(InfluxStore(settings().influx)) as store:
        for lines in (["m v=1", "m v=", "m v=3"], ["m v=4", 'm v="text"']):
            assert [rejection.points for rejection in server.write(lines)] == [1]
        (too_old,) = store.write_scores([scores([now - 10**6, now - 10**6 + 1, now])])
        assert too_old.points == 2
        assert store.latest_scores()["pump"].time_ms == T0 + now * 1000


def test_a_measurement_is_read_as_a_recording(settings):
    with closing(InfluxServer(settings().influx)) as server:
        server.write([f"pump,asset=p flow={second} {T0 + 1000 * second}000000" for second in range(3)])
    (source,) = parse_sources(["influx:pump"], settings(), None, None)
    assert [time_ms - T0 for readings in source for time_ms in readings.times_ms] == [0, 1000, 2000]
