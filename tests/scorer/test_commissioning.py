"""An engineer's whole job through the command line, against real Kafka and InfluxDB."""

import csv
import hashlib
import os
import shlex
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from benchmarks.faults import verdict
from benchmarks.faults.processes import ServiceProcess
from consumers.scorer import Scorer
from stream_ad import Command, Settings, StreamAdError
from stream_ad.alarm_tables import JOURNAL_COLUMNS, journal_row
from stream_ad.broker import Partition, Topic
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.cli import build_app
from stream_ad.live.models import deploy
from stream_ad.messages import alarms
from stream_ad.messages.commands import SignedCommand
from stream_ad.monitoring.models.model_file import ModelFile
from tests.scorer.rig import SECRET, Rig, scoring
from tests.servers import wait_for

YEAR = 8760  # rows
# Not `time`: entries never go back, so what old readings show after a deployment is entered when they come.
COMPARED = ("kind", "event", "state", "priority", "announced", "onset", "raised", "cleared", "sensors", "message")


def stream_ad(line, **variables):
    """The exit status and all the output, with a `StreamAdError` as `main` would tell it."""
    environment = {f"STREAM_AD_{name}": value for name, value in variables.items()}
    done = CliRunner().invoke(build_app(), [*shlex.split(line), "--config", "plant.toml"], env=environment)
    if isinstance(done.exception, StreamAdError):
        return 1, f"{done.output}stream-ad: {done.exception}\n"
    if done.exception and not isinstance(done.exception, SystemExit):
        raise done.exception
    return done.exit_code, done.output


def succeeds(line, **variables):
    status, output = stream_ad(line, **variables)
    assert status == 0, output
    return output


def fails(line, **variables):
    status, output = stream_ad(line, **variables)
    assert status == 1, output
    return output


@pytest.fixture
def settings(tmp_path, monkeypatch, kafka, influx, namespace):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STREAM_AD_SCORER__COMMAND_SECRET", SECRET)
    (tmp_path / "plant.toml").write_text(f"""
        kafka = {{ brokers = "{kafka.address}", prefix = "{namespace}", partitions = 2, session_timeout_s = 6 }}
        influx = {{ url = "{influx.url}", database = "{namespace}" }}
        monitor = {{ no_data_s = 864000 }}
    """)
    return Settings.load("plant.toml")


@pytest.fixture
def broker(settings):
    with KafkaBroker(settings) as opened:
        yield opened


def journal(broker):
    return [alarms.decode(value) for value in verdict.values(broker, Topic.alarms)]


def compressor():
    """Two years and a month by the hour. Its oil runs hot twice in the second year, and twice in that month."""
    hours = np.arange(2 * YEAR + 720)
    noise = np.random.default_rng(0).normal(size=(4, len(hours)))
    load = 60 + 10 * np.sin(hours / 5.3) + 3 * noise[0]
    oil = 40 + 0.4 * load + 0.5 * noise[1]
    for start in (YEAR + 2000, YEAR + 6000, 2 * YEAR + 100, 2 * YEAR + 500):
        oil[start : start + 24] += 12
    columns = {"load": load, "oil_temp": oil, "current": 2 * load + noise[2], "flow": 5 * load + 4 * noise[3]}
    return pd.DataFrame(columns, pd.date_range("2022-01-01", periods=len(hours), freq="h", tz="UTC", name="time"))


def test_a_model_is_trained_reviewed_deployed_through_a_crash_tuned_and_rolled_back(
    tmp_path, monkeypatch, settings, broker
):
    environment = os.environ | {"STREAM_AD_LIMITS__MODEL_BYTES": "1000000"}  # the services' own

    def start_services():
        process = ServiceProcess(tmp_path / "run.log", "--config", tmp_path / "plant.toml", environment=environment)
        return processes.enter_context(process)

    def replay(span, rows_so_far):
        succeeds(f"replay compressor.csv {span} --speed max")
        wait_for(lambda: services.ready() and len(verdict.stored_points(settings.influx)) == rows_so_far)

    def scorers_refusal(model):
        """Of a model that the command line would not have sent."""
        command = Command(asset="compressor", action="deploy", model=hashlib.sha256(model).hexdigest())
        (outcome,) = deploy(broker, [SimpleNamespace(command=command, model_bytes=model)], settings, wait_s=60)
        assert not outcome.applied
        return outcome.entries["compressor"].note

    def send_and_kill_halfway(self, messages):
        nonlocal services
        send(self, messages)
        piece = SignedCommand.decode(messages[0].value).piece
        if piece.index == piece.count // 2 < piece.count - 1:
            readings = Partition(Topic.readings, broker.partition_of(b"compressor"))
            end = broker.ends(Topic.readings)[readings]
            wait_for(lambda: verdict.committed_offsets(broker, "scorer", [Topic.readings])[readings] >= end)
            assert journal(broker) == []
            services.kill()
            killed.append(services)
            services = start_services()

    with ExitStack() as processes:
        services = start_services()
        compressor().round(3).to_csv("compressor.csv")
        compressor()[:1500].rename(columns=str.upper).to_csv("chiller.csv")
        succeeds("train compressor.csv --to 2023-01-01 --measure none --out approved.model")
        succeeds("backtest compressor.csv --from 2023-01-01 --to 2024-01-01 --model approved.model --out review")
        approved = ModelFile.read(tmp_path / "approved.model").models["compressor"].id

        # The scorer dies with half of the pieces read and committed.
        wait_for(services.ready)
        send, killed = KafkaBroker.send, []
        with monkeypatch.context() as patch:
            patch.setattr(KafkaBroker, "send", send_and_kill_halfway)
            deployed = succeeds(
                "model deploy approved.model --reason approved --user ann", LIMITS__MESSAGE_BYTES="20000"
            )
        assert [each.process.returncode for each in killed] == [-9]
        assert f"compressor: model {approved} watches from the next reading" in deployed
        (entry,) = journal(broker)
        assert (entry.command.user, entry.command.reason, entry.commissioning.model) == ("ann", "approved", approved)

        # The second year gives the alarms of its backtest.
        replay("--from 2023-01-01 --to 2024-01-01", YEAR)
        with (tmp_path / "review/alarms.csv").open() as file:
            reviewed = [row for row in csv.DictReader(file) if not row["action"]]
        live = [dict(zip(JOURNAL_COLUMNS, journal_row(each), strict=True)) for each in journal(broker)[1:]]
        assert [[row[key] for key in COMPARED] for row in live] == [[row[key] for key in COMPARED] for row in reviewed]
        assert {"2023-03-25", "2023-09-08"} <= {row["raised"][:10] for row in live if row["event"] == "raised"}

        # Four models are refused, and the approved one catches the next fault.
        damaged = bytearray((tmp_path / "approved.model").read_bytes())
        damaged[-100] ^= 1
        (tmp_path / "damaged.model").write_bytes(damaged)
        assert "damaged" in fails("model deploy damaged.model --reason trial")
        assert "damaged" in scorers_refusal(bytes(damaged))
        again = "model deploy approved.model --reason trial"
        assert "nothing was sent" in fails(again, SCORER__COMMAND_SECRET=None)
        assert "refused: the command is not signed with" in fails(again, SCORER__COMMAND_SECRET="another" * 3)
        assert "limits.model_bytes" in fails(again, LIMITS__MODEL_BYTES="1000")
        assert "limits.model_bytes is 1,000,000" in scorers_refusal(bytes(1_000_001))
        succeeds("train chiller.csv --measure none --out chiller.model")
        other = fails("model deploy chiller.model --asset compressor --from-asset chiller --reason trial")
        assert ("compressor: refused: " in other, "OIL_TEMP" in other) == (True, True)
        before = len(journal(broker))
        replay("--from 2024-01-01 --to 2024-01-15", YEAR + 14 * 24)
        raised = [each for each in journal(broker)[before:] if each.event == "raised"]
        assert (raised[0].alarm.explanation.sensors[0].sensor, raised[0].commissioning.model) == ("oil_temp", approved)

        # A limit is changed, and holds through another deployment and its rollback.
        changed = succeeds("settings set compressor sensors.oil_temp.high=75 --reason 'the maker says so'")
        assert changed == "compressor: sensors.oil_temp.high is now 75, and was unset\n"
        succeeds("model export compressor --out live.model")
        assert ", frozen" in succeeds("model deploy live.model --frozen --reason trial")
        assert f"model {approved} watches" in succeeds("model rollback compressor --reason 'no better'")
        assert "no deployment to roll back" in fails("model rollback compressor --reason again")
        before = len(journal(broker))
        replay("--from 2024-01-15", YEAR + 720)
        raised = [each for each in journal(broker)[before:] if each.event == "raised"]
        assert {"anomaly", "limit"} <= {each.alarm.kind for each in raised}
        assert {each.commissioning.model for each in raised} == {approved}

        verdict.await_writer(broker)
        stored = [alarms.decode(record) for _, record in verdict.query(settings.influx, "SELECT record FROM alarm")]
        assert sorted(stored, key=lambda each: each.sequence) == journal(broker)


def test_settings_are_changed_checked_and_exported(tmp_path, settings, broker):
    with (tmp_path / "plant.toml").open("a") as file:
        file.write('[assets."Pump-*"]\nseed = 1\n')
    assert "warning" not in succeeds("check")
    rig = Rig()
    rig.broker = broker
    for asset in ("pump-1", "pump-2", "pump-3", "fan[1]"):
        rig.row(asset, rig.clock_ms)
    assert "name an asset or a pattern" in fails("settings set limit_factor=2 seed=1 --reason slip")
    unheard = fails("settings set pump-1 raise_after=4 --reason early --wait 1")
    assert ("no scorer has been heard from" in unheard, "stays in the log" in unheard) == (True, True)
    assert "for 2 of 2 partitions, no scorer answered" in fails("settings set 'fan*' seed=2 --reason early --wait 1")

    strict = Settings.load("plant.toml", limits={"message_bytes": 2000})
    with scoring(Scorer(broker, strict)):
        wait_for(lambda: any(broker.ends(Topic.heartbeats).values()))
        assert "3 assets took the change" in succeeds("settings set 'pump-*' limit_factor=1.5 --reason noisy")
        assert "the nearest is 'pump-3'" in succeeds("settings set 'pmup-3*' limit_factor=2 --reason slip")
        assert succeeds("settings set fan[1] hand_over_s=inf --reason never").startswith("fan[1]: hand_over_s is now")
        succeeds("settings set pump-2 --unset limit_factor --reason quiet")
        assert "pump-9: refused: there is no such asset" in fails("settings set pump-9 seed=1 --reason slip")
        assert "did you mean 'flow'" in fails("settings set pump-1 sensors.flwo.high=1 --reason slip")
        assert "limits.message_bytes" in fails(f"settings set pump-1 seed=1 --reason {'x' * 1900}")
        assert "at most 2000 characters" in fails(f"settings set pump-1 seed=1 --reason {'x' * 2001}")
        assert "not signed" in fails("settings set '*' seed=1 --reason x", SCORER__COMMAND_SECRET="another" * 3)
        assert "still warming up" in fails("model export pump-1 --out early.model")

    assert succeeds("check").splitlines()[-2:] == [
        "warning assets    the table for 'Pump-*' matches no known asset; the nearest is 'pump-1'",
        "warning assets    the live change for 'pmup-3*' matches no known asset; the nearest is 'pump-3'",
    ]
    assert tomllib.loads(succeeds("settings export"))["assets"] == {
        "fan*": {"seed": 2},
        "pump-*": {"limit_factor": 1.5},
        "pmup-3*": {"limit_factor": 2},
        "fan[[]1]": {"hand_over_s": "Infinity"},
        "pump-1": {"raise_after": 4},
        "pump-2": {"limit_factor": 1},
    }


def test_changing_settings_does_not_wait_for_torch():
    modules = ", ".join(f"stream_ad.live.{name}" for name in ("assignments", "requests", "known_assets"))
    program = f"import sys, stream_ad.cli, {modules}; stream_ad.cli.build_app(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
