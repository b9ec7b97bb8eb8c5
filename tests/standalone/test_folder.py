"""The data folder, the producers that run on it, and the commands that reach it."""

import lzma
import math
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from stream_ad import Settings
from stream_ad.broker import Partition, Topic
from stream_ad.broker.embedded import LogUnusable
from stream_ad.cli import build_app
from stream_ad.cli.loading import load_settings
from stream_ad.cli.standalone import producing, trimming
from stream_ad.cli.standalone.folder import DataFolder
from stream_ad.cli.standalone.producing import ProducerService, configured_producers
from stream_ad.cli.standalone.services import open_standalone
from stream_ad.errors import StreamAdError
from stream_ad.live.cases import read_cases
from tests.servers import wait_for
from tests.standalone.test_moving import ROWS, rig_on
from tests.storage.services import serving

READINGS = Partition(Topic.readings, 0)
PLUG_IN = """
from pathlib import Path
from stream_ad import Row

def plc(marker: str):
    if not Path(marker).exists():
        Path(marker).touch()
        raise KeyError("a bug")
    yield Row("press", {"force": 1.0})
"""


def stream_ad(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False).output


def test_the_secret_is_private_lasts_and_is_found_from_any_working_folder(tmp_path):
    (config := tmp_path / "plant.toml").write_text('standalone.data = "site/data"')
    folder = tmp_path / "site/data"
    with open_standalone(folder, Settings()) as first:
        secret = first.settings.scorer.command_secret
    with open_standalone(folder, Settings()) as second:
        assert second.settings.scorer.command_secret == secret == load_settings(config).scorer.command_secret
    assert len(secret) == 64
    assert [path.stat().st_mode & 0o777 for path in (folder, folder / "command-secret")] == [0o700, 0o600]


def test_a_configured_secret_is_used_and_never_written_down(tmp_path):
    with open_standalone(tmp_path, Settings(scorer={"command_secret": "the plant's own secret"})) as site:
        assert site.settings.scorer.command_secret.get_secret_value() == "the plant's own secret"
    assert not (tmp_path / "command-secret").exists()


@pytest.mark.parametrize(
    ("arguments", "refusal"),
    [
        ("standalone", "name the folder"),
        ("standalone --data file/below", "cannot use the folder"),
        ("standalone --data mistyped --config unknown.toml", "standalone.producers lists those to run"),
        ("dead-letters list --data mistyped", "has no log"),
        ("move-to-kafka --data mistyped", "has no log"),
        ("produce simulator --data mistyped --brokers 127.0.0.1:9", "leave one of them out"),
        ("run --config folder.toml", "use `stream-ad standalone`"),
    ],
)
def test_a_wrong_place_is_refused_and_nothing_is_made(arguments, refusal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    Path("unknown.toml").write_text("[producers.plc]")
    Path("folder.toml").write_text('standalone.data = "mistyped"')
    with pytest.raises(StreamAdError, match=refusal):
        stream_ad(*arguments.split())
    assert not Path("mistyped").exists()


def test_commands_reach_a_folder_that_is_in_use(tmp_path):
    (file := tmp_path / "pump.csv").write_text("time,flow\n2026-03-01T08:00:00Z,1\n2026-03-01T08:00:01Z,2\n")
    data = tmp_path / "data"
    assert "will be set up by the first start" in stream_ad("check", "--data", data)
    with open_standalone(data, Settings()):
        assert f"Sent 2 rows to the log in {data}" in stream_ad("replay", file, "--speed", "max", "--data", data)
        assert "Saved 2 rows" in stream_ad(
            "record", tmp_path / "saved.jsonl", "--from", "2026-01-01", "--seconds", "0", "--data", data
        )
        assert "0 dead letters" in stream_ad("dead-letters", "list", "--data", data)
        assert "no setting has been changed live" in stream_ad("settings", "export", "--data", data)
        assert "are taken if signed" in stream_ad("check", "--data", data)


def test_a_check_fails_on_a_disk_that_is_nearly_full(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=30_000_000))
    assert "FAILED  folder    only 30 MB are free" in stream_ad("check", "--data", tmp_path)


def test_a_check_reads_the_plants_table(tmp_path, monkeypatch):
    monkeypatch.setenv("STREAM_AD_PLANT__TABLE", str(table := tmp_path / "assets.csv"))
    assert "FAILED  plant" in stream_ad("check", "--data", tmp_path)
    table.write_text("asset,area\npump-1,North\npump-2,North\nfan-1,South\n")
    assert "assets 3, branches with assets 2" in stream_ad("check", "--data", tmp_path)


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """A service for a producer that fails at its first start, and ends after one row at its second."""
    monkeypatch.setattr(producing, "_FIRST_PAUSE_S", 0.01)
    (file := tmp_path / "plc.py").write_text(PLUG_IN)
    settings = Settings(standalone={"producers": [str(file)]}, producers={"plc": {"marker": str(tmp_path / "failed")}})
    with DataFolder(tmp_path).open_log(settings) as log:
        yield ProducerService("plc", configured_producers(settings)["plc"], log, settings), log


def test_a_producer_that_fails_is_started_again(plug_in, caplog):
    service, log = plug_in
    with serving(service):
        wait_for(lambda: log.ends(Topic.readings) == {READINGS: 1})
    assert "the producer plc failed, and will be started again: 'a bug'" in caplog.text


def test_a_log_that_cannot_be_written_stops_a_producer_for_good(plug_in):
    service, log = plug_in
    log.close()
    with pytest.raises(LogUnusable):
        service.run(threading.Event())


def test_readings_stay_until_a_snapshot_has_them_and_results_until_they_are_stored(tmp_path, monkeypatch):
    monkeypatch.setattr(trimming, "_EVERY_S", 0.01)
    with DataFolder(tmp_path).open_log(Settings()) as log:
        rig = rig_on(log)
        rig.feed(0, 10)
        scorer = rig.start().catch_up().save()
        saved_to = log.ends(Topic.readings)
        rig.feed(10, 20)
        scorer.catch_up().crash()
        log.clock = lambda: rig.clock_ms * 2
        with serving(trimming.LogTrimmer(log)):
            wait_for(lambda: log.starts(Topic.readings)[READINGS])
        assert (log.starts(Topic.readings), len(rig.points())) == (saved_to, 80)


def test_a_log_of_format_1_is_taken_over(tmp_path):
    """The sample is what `crashed_plant` in test_moving.py left."""
    (tmp_path / "log.sqlite").write_bytes(lzma.decompress(Path(__file__).with_name("log-1.sqlite.xz").read_bytes()))
    with DataFolder(tmp_path).open_log(Settings()) as log:
        rig = rig_on(log)
        (last,), _ = log.fetch(READINGS, log.ends(Topic.readings)[READINGS] - 1, 1)
        log.clock = lambda: last.time_ms
        rig.feed(ROWS, ROWS + 1)
        rig.start().catch_up().stop()
        assert rig.events("pump-1") == ["applied", "raised", "applied"]
        assert [case.title for case in read_cases(log, math.inf).cases()] == ["Seal"]
        assert [score is not None for _, (*_, score) in rig.points()[-4:]] == [True] * 4
        assert len(rig.points()) == 4 * (ROWS + 1)
