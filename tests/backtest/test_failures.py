"""`backtest --failures` from the command line to the report, on a pump whose pressure rises before it fails."""

import json
from types import SimpleNamespace

import polars as pl
import pytest
from typer.testing import CliRunner

from stream_ad import StreamAdError
from stream_ad.cli import build_app
from tests.browsers import SCREENS, chromium, watched_page

SEAL = "<b>Seal</b> burst"
# In Berlin's time. The pressure is too high from 01:06:40 to 01:08:20, which calls on its second row.
LOG = f"""Machine;Date;Time;Remarks
PUMP;01.01.2024;01:01:00;Early
pump;01.01.2024;01:08:00;{SEAL}
pump;01.01.2024;01:08:00;Shaft scored
pump;01.01.2024;01:11:00;Unforeseen
pump;13.01.2024;01:00:00;Later
pumpe;01.01.2024;01:08:00;Mistyped
"""


def backtest(folder, *arguments):
    common = ["backtest", folder / "history", "--out", folder / "out", "--warmup", 200, "--timezone", "Europe/Berlin"]
    return CliRunner().invoke(build_app(), list(map(str, [*common, *arguments])))


@pytest.fixture(scope="module")
def found(pump, tmp_path_factory):
    """A fan has the same trouble, but no failure. The log lies among the recordings."""
    folder = tmp_path_factory.mktemp("failures")
    (folder / "history").mkdir()
    for seed, asset in enumerate(("pump", "fan")):
        pump(seed).with_columns(pl.col("time").dt.replace_time_zone("UTC")).write_csv(folder / f"history/{asset}.csv")
    (folder / "history/log.csv").write_text(LOG)
    for name, factor in {"usual": 1, "deaf": 1e6}.items():
        (folder / f"{name}.toml").write_text(f'[monitor]\nlearners = ["t2"]\nlimit_factor = {factor}\n')
    done = backtest(
        folder,
        *("--failures", folder / "history/log.csv", "--warning-window", "100s", "--repair-time", "30s"),
        *("--labels", "anomaly", "--config", folder / "usual.toml", "--compare", folder / "deaf.toml"),
    )
    assert done.exit_code == 0, done.output
    calls = pl.read_csv(folder / "out/alarms.csv", infer_schema_length=None).filter(announced=1)
    summary = json.loads((folder / "out/summary.json").read_text())
    return SimpleNamespace(folder=folder, printed=done.output, summary=summary, calls=calls)


def test_each_failure_has_its_warning_or_the_reason_for_none(found):
    keys = ("asset", "time", "description", "lead_s", "outcome")
    assert [tuple(failure[key] for key in keys) for failure in found.summary["failures"]] == [
        ("pump", "2024-01-01T00:01:00Z", "Early", None, "warming_up"),
        ("pump", "2024-01-01T00:08:00Z", f"{SEAL}; Shaft scored", 79, "warned"),
        ("pump", "2024-01-01T00:11:00Z", "Unforeseen", None, "missed"),
        ("pump", "2024-01-13T00:00:00Z", "Later", None, "outside_recording"),
        ("pumpe", "2024-01-01T00:08:00Z", "Mistyped", None, "unknown_asset"),
    ]
    assert [failure["sensors"][:1] for failure in found.summary["failures"]] == [[], ["pressure"], [], [], []]
    assert [failure["outcome"] for failure in found.summary["compared"]["failures"]][1:3] == ["missed", "missed"]


def test_calls_for_nothing_and_chance(found):
    metrics = found.summary["metrics"]
    of_fan = found.calls.filter(asset="fan")["time"].to_list()
    assert [call["time"] for call in found.summary["calls_for_nothing"]] == of_fan
    assert metrics["calls_for_nothing"] == len(of_fan) > 0
    assert metrics["calls_before_failures"] == len(found.calls) - len(of_fan) == 1
    # One call in 500 watched seconds, less two repairs, has two windows to fall in.
    assert (metrics["warned_at_random"], metrics["chance_at_random"]) == pytest.approx([200 / 440] * 2, abs=1e-6)


@pytest.mark.parametrize(
    "words",
    [
        "Failures warned of: 1 of 2, 1.3 min ahead.",
        "Failures warned of: 0 of 2.",
        "at random times would have warned of 0.5 on average, and of 1 or more in 45.5% of tries, so this may be luck.",
        "Not judged: 1 in the warm-up, 1 outside the recordings' times, 1 of an asset without a recording.",
        f"pump, 2024-01-01 00:08 UTC, {SEAL}; Shaft scored: warned 1.3 min ahead; an anomaly called (pressure",
        "1 failure left out, since no recording is of 'pumpe'; did you mean 'pump'?",
        "was learnt as normal in the warm-up of pump",
        "Events caught: 2 of 2",
    ],
)
def test_the_terminal(found, words):
    assert words in found.printed


def test_the_report_lists_and_marks_failures(found):
    with chromium() as browser, watched_page(browser, SCREENS[-1]) as page:
        page.goto((found.folder / "out/report.html").as_uri())
        page.wait_for_selector("#contrast .main-svg")
        assert "1 of 20.5 by calling at random" in page.text_content(".headlines")
        assert page.evaluate("document.documentElement.scrollWidth") == SCREENS[-1].width
        page.click("#assets td:text-is('fan')")
        assert "led to nothing" in page.text_content("#calls")

        row = page.locator("#failures tbody tr", has_text=SEAL)
        assert "A warned 1.3 min ahead" in row.text_content()
        assert "B no warning" in row.text_content()
        row.click()
        page.wait_for_function("() => byId('trends').layout.xaxis.range[0] > '2024-01-01 00:02'")
        assert page.text_content("#asset-name") == "Asset pump"
        marks = page.evaluate("Object.fromEntries(byId('trends').data.map((trace) => [trace.name, trace.x]))")
        assert marks["failure"][1] == "2024-01-01 00:08:00"
        assert marks["warned by A"][:2] == ["2024-01-01 00:06:41", "2024-01-01 00:08:00"]
        page.click("#failures tbody tr:has-text('Mistyped')")
        assert page.locator("#failures b").count() == 0


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--labels", "{}/history/log.csv", "give it to --failures"),
        ("--warning-window", "3d", "give one with --failures"),
    ],
)
def test_a_log_in_the_wrong_place(found, flag, value, message):
    refusal = backtest(found.folder, flag, value.format(found.folder)).exception
    assert isinstance(refusal, StreamAdError)
    assert message in str(refusal)
