import pytest

from stream_ad.settings.storage import InfluxSettings
from tests.servers import free_port, running
from tests.storage.core_3 import Core3
from tests.storage.influx_2 import ORG, Influx2
from tests.storage.receiver import receiver


@pytest.fixture
def influx_settings(influx, namespace):
    return InfluxSettings(url=influx.url, database=namespace, timeout_s=60)


@pytest.fixture(scope="session")
def influx_2(tmp_path_factory):
    with running(Influx2(tmp_path_factory.mktemp("influx-2"), free_port())) as server:
        server.set_up()
        yield server


@pytest.fixture
def influx_2_settings(influx_2, namespace):
    """With the two tokens that the manual recommends."""
    bucket_id = influx_2.bucket(namespace)
    tokens = {"token": influx_2.token(bucket_id, "write"), "read_token": influx_2.token(bucket_id, "read")}
    return InfluxSettings(url=influx_2.url, org=ORG, bucket=namespace, timeout_s=60, **tokens)


@pytest.fixture
def core_3(influx, namespace):
    """The stand-in for InfluxDB 3 Core, at `.url`."""
    core = Core3(influx.url, namespace)
    with receiver(core) as server:
        core.url = server.url
        yield core


@pytest.fixture
def core_3_settings(core_3, namespace):
    return InfluxSettings(url=core_3.url, bucket=namespace, token="any", timeout_s=60)
