"""An engineer uses each page for a whole site: once in the demo, and once over real Kafka and InfluxDB.

`-k "embedded and cases"` runs one walk.
"""

import importlib
import signal
import time
from contextlib import closing
from pathlib import Path

import pytest
import tomlkit

from producers.simulator import Plant
from producers.simulator.fans import PAST_ROWS, Fans
from stream_ad import Settings
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.sending import case_messages, command_messages, reading_messages
from stream_ad.cli.demo.configuration import SITE
from stream_ad.cli.demo.past import respond
from stream_ad.clock import now_ms
from stream_ad.settings import merged
from tests.browsers import SCREENS, watched_page
from tests.console.commands import address, started
from tests.console.staged import HASH, PASSWORD, SECRET, console_client
from tests.console.walks.site import Site
from tests.servers import wait_for

WALKS = sorted(path.stem for path in Path(__file__).with_name("walks").glob("*.py") if path.stem != "site")
WARMUP = 200
CONFIGURATION = {
    "monitor": {"warmup": WARMUP, "timezone": "Europe/Berlin"},
    "console": {"port": 0, "users": {"eve": {"role": "engineer", "password_hash": HASH}}},
}


def written(folder, *tables):
    path = folder / "plant.toml"
    path.write_text(tomlkit.dumps(merged(*tables)))
    return path


def entered(url, flags):
    """The site, once its past has been scored and stored."""
    site = Site(url, console_client(url), flags)
    site.client.post("/api/session", json={"name": "eve", "password": PASSWORD}).raise_for_status()
    for fan in ("fan-1", "fan-2", "fan-3", "fan-4"):
        wait_for(lambda fan=fan: (site.get("values", asset=fan)["time_ms"] or 0) > now_ms() - 2 * 3_600_000, 300)
    wait_for(lambda: len(site.get("history", event="acknowledge", asset="fan-4")["entries"]))
    wait_for(lambda: "WO-4417" in site.client.get("/api/cases.csv").text)
    return site


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedded")
    flags = ["--config", str(written(folder, CONFIGURATION)), "--data", str(folder / "data")]
    with started("demo", *flags) as demo:
        site = entered(address(demo), flags)
        site.process = demo
        with closing(site.client):
            yield site


@pytest.fixture(scope="module")
def served(tmp_path_factory, _kafka, _influx):
    _kafka.start()
    _influx.start()
    servers = {
        "plant": {"table": str(SITE["plant"]["table"])},
        "monitor": {"no_data_s": 3 * 3600},
        "kafka": {"brokers": _kafka.address, "prefix": "site", "partitions": 2},
        "influx": {"url": _influx.url, "database": "site"},
        "scorer": {"command_secret": SECRET},
    }
    config = written(tmp_path_factory.mktemp("served"), SITE, CONFIGURATION, servers)
    settings = Settings.load(config)
    secret = settings.scorer.command_secret
    fans = Fans.up_to(now_ms())
    fast_machines = Plant(size=2, healthy_rows=None, start_ms=(int(time.time()) - 2 * WARMUP) * 1000)
    flags = ["--config", str(config)]
    with KafkaBroker(settings) as broker, started("run", *flags), started("console", *flags) as console:
        responses = respond(fans, settings)
        broker.send(reading_messages(fans.readings(0, PAST_ROWS), settings.limits))
        broker.send(reading_messages(fast_machines.readings(0, 2 * WARMUP), settings.limits))
        broker.send(command_messages(responses.commands, secret) + case_messages(responses.case_changes, secret))
        site = entered(address(console), flags)
        with closing(site.client):
            yield site


def walk_through(site, browser, screen, name):
    with watched_page(browser, screen) as page:
        cookies = [{"name": key, "value": value, "url": site.url} for key, value in site.client.cookies.items()]
        page.context.add_cookies(cookies)
        importlib.import_module(f"tests.console.walks.{name}").walk(page, site)


@pytest.mark.parametrize("name", WALKS)
def test_embedded(embedded, browser, name):
    walk_through(embedded, browser, SCREENS[0], name)


def test_the_demo_goes_on_from_its_data_after_a_kill(embedded):
    def kept(site):
        cases = site.client.get("/api/cases.csv").text
        return cases, site.get("history", asset="fan-2"), site.get("alarms", search="fan-4")[0]["id"]

    before = kept(embedded)
    embedded.process.kill()
    embedded.process.wait()
    killed_ms = now_ms()
    with started("demo", *embedded.flags) as demo:
        site = entered(address(demo), embedded.flags)
        with closing(site.client):
            wait_for(lambda: (site.get("asset", asset="pump-2")["time_ms"] or 0) > killed_ms)
            assert site.get("asset", asset="pump-2")["status"] == "watching"
            assert kept(site) == before
        demo.send_signal(signal.SIGINT)
        assert demo.wait(120) == 0


@pytest.mark.parametrize("name", WALKS)
def test_served(served, browser, name):
    walk_through(served, browser, SCREENS[2], name)
