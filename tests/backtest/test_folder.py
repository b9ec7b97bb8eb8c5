"""Results appear whole or not at all, and replace only results."""

import shutil
import signal
import subprocess
import sys
import threading

import polars as pl
import pytest

from stream_ad import Settings, StreamAdError
from stream_ad.alarm_tables import JOURNAL_COLUMNS
from stream_ad.cli.running import unwinding_on_sigterm
from stream_ad.console.exports import csv_text
from tests.backtest.backtesting import backtest_of
from tests.servers import wait_for

SETTINGS = Settings(monitor={"warmup": 200, "learners": ["t2"]})
RESULTS = {"scores.csv", "alarms.csv", "summary.json", "report.html"}


@pytest.fixture
def out(tmp_path):
    (folder := tmp_path / "out").mkdir()
    return folder


@pytest.fixture
def run(pump, tmp_path, out):
    pump().write_csv(tmp_path / "pump.csv")

    def run(configurations=1, advance=lambda rows: None):
        backtest_of(tmp_path / "pump.csv", [("a", SETTINGS)] * configurations, out, advance=advance)

    return run


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, "tag,limit\n") for name in [*sorted(RESULTS), "compared/scores.csv"]),
        ("alarms.csv", csv_text(JOURNAL_COLUMNS, [])),
    ],
)
def test_a_users_file_with_a_results_name_stops_the_run(run, out, name, text):
    (out / name).parent.mkdir(exist_ok=True)
    (out / name).write_text(text, encoding="utf-8")
    before = contents(out)
    with pytest.raises(StreamAdError, match=f"{name} would be overwritten, and no backtest left it so"):
        run(configurations=2)
    assert contents(out) == before


def test_an_earlier_comparison_goes_and_the_users_files_stay(run, out):
    run(configurations=2)
    run()
    assert set(contents(out)) == RESULTS
    (out / "compared").mkdir()
    (out / "compared" / "scores.csv").write_text("mine")
    run()
    assert contents(out)["compared/scores.csv"] == b"mine"


def test_a_copy_of_results_that_the_user_keeps_in_compared_stays(run, out):
    run()
    (out / "compared").mkdir()
    shutil.copy(out / "scores.csv", out / "compared")
    run()
    with pytest.raises(StreamAdError, match=r"compared/scores\.csv would be overwritten"):
        run(configurations=2)
    assert contents(out)["compared/scores.csv"] == contents(out)["scores.csv"]


def test_a_journal_to_which_the_user_has_added_a_column_stays(run, out):
    run()
    journal = pl.read_csv(out / "alarms.csv", infer_schema=False)
    journal.with_columns(cause=pl.lit("valve")).write_csv(out / "alarms.csv")
    with pytest.raises(StreamAdError, match=r"alarms\.csv would be overwritten"):
        run()


def test_the_empty_file_of_a_stopped_first_release_is_replaced(run, out):
    (out / "alarms.csv").touch()
    run()
    assert (out / "alarms.csv").read_text().startswith("asset,time,")


def test_a_signal_while_the_files_are_moved_still_leaves_whole_results(run, out, monkeypatch):
    def interrupted_move(source, target, move=shutil.move):
        if target.name == "alarms.csv":
            signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)
        move(source, target)

    monkeypatch.setattr(shutil, "move", interrupted_move)
    with pytest.raises(SystemExit), unwinding_on_sigterm():
        run()
    assert set(contents(out)) == RESULTS


def test_a_second_run_into_one_folder_is_refused_and_the_first_goes_on(run, out):
    def second(rows):
        with pytest.raises(StreamAdError, match="another backtest is writing"):
            run()

    run(advance=second)
    assert set(contents(out)) == RESULTS
    assert len(pl.read_csv(out / "scores.csv", infer_schema=False)) == 700


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_stopped_leaves_the_earlier_results(run, out, tmp_path, how):
    run()
    before = contents(out)
    (tmp_path / "slow.py").write_text(
        "import pathlib, time\n"
        "from river import anomaly\n"
        "class Slow(anomaly.HalfSpaceTrees):\n"
        "    def learn_one(self, x):\n"
        "        pathlib.Path('scoring').touch()\n"
        "        time.sleep(1)\n"
        "slow = Slow()\n"
    )
    (tmp_path / "slow.toml").write_text('[monitor]\nwarmup = 200\nlearners = ["slow.py:slow"]')
    command = [sys.executable, "-m", "stream_ad", "backtest", "pump.csv", "--config=slow.toml", "--out=out"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            wait_for((tmp_path / "scoring").exists)
        finally:
            process.send_signal(how)
    assert process.returncode != 0
    after = contents(out)
    assert {name: after[name] for name in after if how == signal.SIGTERM or not name.startswith(".")} == before
    run()
    assert set(contents(out)) == RESULTS
