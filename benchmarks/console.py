"""How soon an alarm is on screen over Kafka and InfluxDB, and how quick the pages are with 5,000 assets.

Run `python -m benchmarks.console`. It starts its own servers, and needs Chromium. With `--pages` it measures only the
pages, for which it needs no server.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import expect, sync_playwright

from producers.simulator import Plant
from stream_ad import Command, Readings, Settings
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.sending import reading_messages
from stream_ad.clock import now_ms
from stream_ad.console.report.month import Month
from stream_ad.storage.sqlite import SqliteStore
from tests.console.commands import address, started
from tests.console.staged import staged
from tests.servers import new_influx, new_kafka, running, wait_for
from tests.storage import results
from tests.storage.services import Clock, catch_up

ASSETS = 20
WARMUP = 200
CALM_S = 20
BETWEEN_FAULTS_S = 2
FLEET = 5000
HOUR_MS = 3_600_000

# Notes when each asset first shows in the list, at the frame that draws it.
WATCH = """() => {
  window.seen = {};
  new MutationObserver(() => requestAnimationFrame(() => {
    for (const name of document.querySelectorAll("tbody .name")) seen[name.textContent] ??= Date.now();
  })).observe(document.body, { childList: true, subtree: true });
}"""


def alarm_delays(page, folder):
    """For each asset, the seconds from sending its first faulty row until its alarm is on screen.

    Each asset sends a row a second, and in one after another a sensor doubles.
    """
    with running(new_kafka(folder / "kafka")) as kafka, running(new_influx(folder / "influx")) as influx:
        settings = Settings(kafka={"brokers": kafka.address})
        servers = "--brokers", kafka.address, "--influx-url", influx.url
        with (
            KafkaBroker(settings) as broker,
            started("run", *servers, "--warmup", WARMUP, MONITOR__NO_DATA_S=3600),
            started("console", *servers, "--port", 0) as console,
        ):
            url = address(console)
            past = WARMUP + 100  # rows
            plant = Plant(size=ASSETS, healthy_rows=None, start_ms=(int(time.time()) - past) * 1000)
            broker.send(reading_messages(plant.readings(0, past), settings.limits))
            wait_for(lambda: httpx.get(f"{url}api/assets").json()["counts"]["normal"] == ASSETS, 300)
            page.goto(f"{url}#/alarms")
            expect(page.locator(".pulse")).to_have_text("Live")
            page.evaluate(WATCH)
            sent_ms = {}
            for second in range(CALM_S + BETWEEN_FAULTS_S * ASSETS + 5):
                values = plant.values(past + second, past + second + 1)
                failed = max((second - CALM_S) // BETWEEN_FAULTS_S + 1, 0)
                values[:failed, :, 0] *= 2
                time_ms = now_ms()
                rows = map(Readings.of_asset, plant.assets, plant.sensors, [[time_ms]] * ASSETS, values)
                broker.send(reading_messages(Readings.join(list(rows)), settings.limits))
                sent_ms = dict.fromkeys(plant.assets[:failed], time_ms) | sent_ms
                time.sleep(1 - time.time() % 1)
            seen_ms = page.evaluate("seen")
            return [(seen_ms[asset] - sent_ms[asset]) / 1000 for asset in plant.assets]


def overview_times(page):
    """The seconds that it takes to open the overview of a large fleet, ten times over."""
    with staged() as stage:
        stage.score([f"pump-{index}" for index in range(FLEET)])
        yield from opening_times(page, stage.url, ".tile")


def tree_times(page):
    """By page, the seconds that it takes to open, ten times over, with the fleet in 5 sites, 50 areas and 250 lines.

    One asset in ten is in alarm. The last line's only entry lies behind 50,000 of the others in the journal.
    """
    assets = [f"site-{n // 1000}/area-{n // 100 % 10}/line-{n // 20 % 5}/pump-{n % 20}" for n in range(FLEET)]
    quiet_line = assets[-1].rpartition("/")[0]
    noisy = assets[:-20:10]
    with staged() as stage:
        stage.score(assets)
        start_ms = now_ms() - 86_400_000
        stage.store.write_transitions(stage.raised(assets[-1], start_ms))
        for hiccup_ms in range(start_ms + 1000, start_ms + 51_000, 1000):
            hiccups = (stage.raised(asset, hiccup_ms) + stage.cleared(asset, hiccup_ms + 1) for asset in noisy)
            stage.store.write_transitions([entry for hiccup in hiccups for entry in hiccup])
        stage.publish([entry for asset in noisy for entry in stage.raised(asset)])
        for what, place, awaited in (
            ("the overview with its tree", "overview", ".branches .branch"),
            ("the overview of one site", "overview?branch=site-2", ".branches .branch"),
            ("the history of a quiet line", f"history?branch={quiet_line}", ".journal"),
        ):
            yield what, list(opening_times(page, f"{stage.url}/#/{place}", awaited))


def report_times():
    """The seconds that the report of 200 assets takes, each of which called three times and was shelved once."""
    month = Month.parse(None, "Europe/Berlin", now_ms())
    assets = [f"area-{number // 20}/pump-{number}" for number in range(200)]
    hours_ms = np.arange(month.start_ms, month.end_ms, HOUR_MS)
    clock = Clock()
    with staged(store=SqliteStore(":memory:", clock=clock)) as stage:
        stage.store.write_scores([results.scores((hours_ms - results.T0) / 1000, assets=assets)])
        catch_up(stage.store, clock)
        for number, asset in enumerate(assets):
            its_alarms = stage.alarms_of(asset)
            for call, action in enumerate(("acknowledge", "dismiss", "shelve")):
                time_ms = month.start_ms + (200 * call + number) * HOUR_MS
                command = Command(asset=asset, action=action, duration_s=3600)
                entries = stage.raised(asset, time_ms)
                (answered,) = its_alarms.after(command, time_ms + 60_000)
                entries.append(its_alarms.record(answered, "applied", time_ms + 60_000, command))
                stage.store.write_transitions(entries + stage.cleared(asset, time_ms + 120_000))
        for _ in range(3):
            answer = stage.client.get("/api/report.html", params={"timezone": "Europe/Berlin"}).raise_for_status()
            yield answer.elapsed.total_seconds()


def opening_times(page, url, awaited):
    for _ in range(10):
        page.goto("about:blank")
        start = time.perf_counter()
        page.goto(url)
        page.wait_for_selector(awaited)
        yield time.perf_counter() - start


def report(what, seconds):
    print(f"{what}: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s, of {len(seconds)}")


def main():
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        report(f"opening the overview of {FLEET:,} assets", list(overview_times(page)))
        for what, seconds in tree_times(page):
            report(f"opening {what}", seconds)
        report("making the monthly report of 200 assets", list(report_times()))
        if "--pages" not in sys.argv:
            report("from sending a faulty reading to its alarm on screen", alarm_delays(page, Path(folder)))
    print(f"load average over the last minute: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
