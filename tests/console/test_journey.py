"""A fault goes from the simulator to the screen, and an operator deals with it: the real commands, in Chromium."""

import re
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from producers.simulator import Plant
from stream_ad import Readings, Settings
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.sending import reading_messages
from tests.browsers import SCREENS, watched_page
from tests.console.commands import address, started
from tests.console.looking import expect_sound_page, visit
from tests.console.staged import SECRET, console_client
from tests.plants import plant
from tests.servers import free_port, wait_for

WARMUP = 200


def open_the_alarm(page):
    page.locator(".card[data-state=unacknowledged]", has_text="pump-1").click()
    expect(page.locator(".verdict .sentence")).to_contain_text(re.compile("flow|discharge"))
    expect(page.locator(".chart.large")).to_contain_text("onset")
    expect(page.locator(".blamed .main-svg").first).to_be_visible()


def act(page, label, reason=None):
    page.locator(".verdict").get_by_role("button", name=label).click()
    if reason:
        page.get_by_label("Reason").fill(reason)
        page.get_by_label("Your name").fill("Ana")
        if label == "Accept as normal":
            expect(page.locator("dialog")).to_contain_text("the same behaviour will not alarm again")
        page.locator("dialog").get_by_role("button", name=label).click()


def expect_state(page, state):
    expect(page.locator(".verdict .state")).to_have_text(state)


def expect_accepted(page):
    expect(page.get_by_role("button", name="Undo accept")).to_be_visible()
    expect(page.locator(".verdict .state")).to_have_count(0)
    journal = r"Accepted as normal.*new set point.*Ana.*Shelved for 60 min.*looking into it.*Acknowledged.*Raised"
    expect(page.locator(".journal")).to_contain_text(re.compile(journal))


def test_in_the_demo(page):
    with started("demo", "--port", 0, MONITOR__WARMUP=WARMUP) as demo:
        page.goto(address(demo))
        open_the_alarm(page)
        expect(page.locator(".description", has_text="Discharge pressure")).to_contain_text("high 7 bar")
        act(page, "Acknowledge")
        expect(page.locator(".journal")).to_contain_text("Acknowledged")  # the fault grows, and may call again
        act(page, "Shelve", "looking into it")
        expect_state(page, "Shelved")
        act(page, "Accept as normal", "new set point")
        expect_accepted(page)

        demo.send_signal(signal.SIGINT)
        assert demo.wait(120) == 0
        assert re.search(r"UTC  ALARM  pump-1: \w+ \([\w ]+\) is ", demo.stdout.read())
        expect(page.locator("#health")).to_contain_text("Not live: connection lost")


@pytest.fixture
def variables(kafka_table, influx, namespace):
    """Of the scorer and the console."""
    return {f"KAFKA__{key.upper()}": value for key, value in kafka_table.items()} | {
        "KAFKA__SESSION_TIMEOUT_S": 6,
        "INFLUX__URL": influx.url,
        "INFLUX__DATABASE": namespace,
        "MONITOR__WARMUP": WARMUP,
        "MONITOR__NO_DATA_S": 3600,
        "SCORER__COMMAND_SECRET": SECRET,
        "CONSOLE__STALE_AFTER_S": 5,
        "CONSOLE__PORT": free_port(),
    }


def test_over_kafka_and_influxdb_with_the_scorer_killed_midway(page, kafka, kafka_table, variables):
    settings = Settings(kafka=kafka_table)
    healthy = WARMUP + 50
    simulated = Plant(size=2, healthy_rows=healthy, start_ms=(int(time.time()) - healthy - 40) * 1000)
    banner = page.locator("#health")

    with KafkaBroker(settings) as broker, started("console", **variables) as console:
        page.goto(address(console))
        with started("run", **variables):
            broker.send(reading_messages(simulated.readings(0, healthy), settings.limits))
            expect(page.locator(".card .condition")).to_have_text(["Normal", "Normal"])
            broker.send(reading_messages(simulated.readings(healthy, healthy + 40), settings.limits))
            open_the_alarm(page)
            act(page, "Acknowledge")
            expect_state(page, "Acknowledged")

        expect(banner).to_contain_text("Not live: scorer not running")
        act(page, "Shelve", "looking into it")
        expect(page.locator(".ticket.pending")).to_contain_text("shelve, pump-1")
        expect_state(page, "Acknowledged")

        with started("run", **variables):
            expect_state(page, "Shelved")
            expect(banner).to_be_empty()
            act(page, "Accept as normal", "new set point")
            expect_accepted(page)

            console.terminate()
            assert console.wait(120) == 0
            expect(banner).to_contain_text("Not live: connection lost")
            with started("console", **variables):
                expect(banner).to_be_empty()
                page.reload()
                expect_accepted(page)
                kafka.stop(kill=True)
                expect(banner).to_contain_text(re.compile(f"Not live: broker unreachable.*{kafka.address}"))


@pytest.mark.usefixtures("kafka")
def test_accept_ignore_and_out_of_service_survive_a_restart_of_scorer_and_console(browser, kafka_table, variables):
    """From row 300 on, each asset's flow is far too high, and from row 700 on its heat too."""
    settings, names = Settings(kafka=kafka_table), ("flow", "pressure", "current", "heat")
    values, start_ms = plant(800, sensors=4), (int(time.time()) - 800) * 1000
    values[300:, 0] += 20
    values[700:, 3] += 20

    def send(start, end):
        times_ms = start_ms + 1000 * np.arange(start, end)
        for asset in ("accepted", "ignored", "parked"):
            broker.send(reading_messages(Readings.of_asset(asset, names, times_ms, values[start:end]), settings.limits))
        with console_client(url) as client:
            for path in (f"api/asset?asset={asset}" for asset in ("accepted", "ignored", "parked")):
                wait_for(lambda path=path: client.get(path).json().get("time_ms") == times_ms[-1])

    def do(asset, place, label, submit=None):
        visit(page, url, f"asset?name={asset}")
        page.locator(place).get_by_role("button", name=label).first.click()
        page.get_by_label("Reason").fill("agreed with maintenance")
        page.locator("dialog").get_by_role("button", name=submit or label).click()
        expect(page.locator(".journal")).to_contain_text("agreed with maintenance")

    with KafkaBroker(settings) as broker, watched_page(browser, SCREENS[-1]) as page:
        with started("console", **variables) as console, started("run", **variables) as scorer:
            url = address(console)
            send(0, 550)
            do("accepted", ".verdict", "Accept as normal")
            do("ignored", ".blamed figure:has-text('flow')", "Ignore", "Ignore sensor")
            do("parked", ".heading", "Take out of service")
            scorer.terminate()  # it saves its state, where the scorer of the test above has to reread its log
            assert scorer.wait(120) == 0

        with started("console", **variables) as console, started("run", **variables):
            url = address(console)
            send(550, 700)
            visit(page, url, "overview")
            expect(page.locator(".card .condition")).to_have_text(["Out of service", "Normal", "Normal"])
            for asset, place, words in (
                ("accepted", ".heading", "Undo accept"),
                ("ignored", ".ignored", "flow"),
                ("parked", ".verdict", "Taken out by operator: “agreed with maintenance”"),
            ):
                visit(page, url, f"asset?name={asset}")
                expect(page.locator(place)).to_contain_text(words)
                expect_sound_page(page)

            send(700, 800)
            visit(page, url, "alarms?state=unacknowledged")
            expect(page.locator("td.sentence")).to_contain_text(["heat is", "heat is"])
            expect(page.locator("tbody")).not_to_contain_text("parked")


def test_a_port_in_use_gives_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        demo = subprocess.run(
            [sys.executable, "-m", "stream_ad", "demo", "--port", str(port)], capture_output=True, text=True
        )
    assert demo.returncode == 1
    (line,) = demo.stderr.splitlines()
    assert f"port {port}: address already in use" in line
