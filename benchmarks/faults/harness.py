"""Runs a plant through a list of faults."""

import random
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass

from benchmarks.faults.installation import NEVER_OVERLAPPED, Installation
from benchmarks.faults.scripts import EARLY_ONSET_S, LATE_ONSET_S
from benchmarks.faults.traffic import Feeder, Observer
from benchmarks.faults.troubles import TROUBLES
from benchmarks.faults.verdict import await_writer, judge
from producers.simulator import Plant
from stream_ad import Settings
from stream_ad.broker.kafka import KafkaBroker
from tests.servers import wait_for

_WARMUP_ROWS = 100
_RECOVERY_S = 600


@dataclass(frozen=True)
class Trial:
    """The faults to apply, in order, and the plant and settings to apply them to.

    A fault is named in `installation.FAULTS` or in `TROUBLES`. One of the latter goes on beside those that follow it.
    """

    faults: list[str]
    seed: int = 0
    assets: int = 100
    rows_per_s: int = 1
    partitions: int = 6
    session_timeout_s: float = 10
    snapshot_s: float = 15
    tick_s: float = 2
    overlap: float = 0.4  # the chance that the next fault comes before recovery from this one
    onsets_s: tuple[int, ...] = (EARLY_ONSET_S, LATE_ONSET_S)  # one of which each trouble has
    client: str = "kafka-python"
    scorer_module: str = "stream_ad"

    def configuration(self, kafka, influx, name):
        """The text of the services' configuration file."""
        return f"""
            device = "cpu"
            monitor = {{ warmup = {_WARMUP_ROWS} }}
            assets = {{ "pump-*" = {{ no_data_s = 8 }}, "conveyor-*" = {{ no_data_s = 8 }} }}
            scorer = {{ snapshot_s = {self.snapshot_s}, tick_s = {self.tick_s} }}
            influx = {{ url = "{influx.url}", database = "{name}" }}
            [kafka]
            brokers = "{kafka.address}"
            client = "{self.client}"
            prefix = "{name}"
            partitions = {self.partitions}
            session_timeout_s = {self.session_timeout_s}
        """


def run(trial, folder, kafka, influx, name):
    """The verdict, and for each kind of fault the worst delay of a result during each one that came alone."""
    (folder / "stream-ad.toml").write_text(trial.configuration(kafka, influx, name))
    own = {"kafka": {"client": "librdkafka"}, "scorer": {"command_secret": "the harness's own secret"}}
    settings = Settings.load(folder / "stream-ad.toml", **own)  # its own traffic takes the client that costs less
    plant = Plant(trial.assets, trial.seed, healthy_rows=_WARMUP_ROWS + 10)
    with KafkaBroker(settings) as broker:
        feeder = Feeder(
            broker, settings, plant, first_rows=_WARMUP_ROWS - 4, step_rows=trial.rows_per_s, seed=trial.seed
        )
        observer = Observer(broker, feeder)
        observer.start()
        installation = Installation(
            folder=folder,
            kafka=kafka,
            influx=influx,
            broker=broker,
            settings=settings,
            feeder=feeder,
            observer=observer,
            seed=trial.seed,
            scorer_module=trial.scorer_module,
        )

        def recover():
            """Wait until every service is ready, and the results have caught up with the plant."""
            wait_for(installation.ready, _RECOVERY_S)
            time_ms = plant.start_ms + max(feeder.rows, feeder.rows_due(), _WARMUP_ROWS + 4) * plant.period_ms
            wait_for(lambda: installation.ready() and observer.has_seen(time_ms), _RECOVERY_S)

        try:
            with closing(installation):
                wait_for(installation.ready, _RECOVERY_S)
                feeder.start()
                recover()
                delays = _apply_faults(trial, installation, observer, recover)
                wait_for(lambda: not feeder.playing, _RECOVERY_S)
                feeder.finished.set()
                feeder.join()
                installation.await_scorers()
                for scorer in installation.scorers:
                    scorer.stop()
                await_writer(broker)
                installation.writer.stop()
        finally:
            feeder.finished.set()
            observer.finished.set()
        return judge(broker, settings, installation.scripts, installation.deleted_topics), delays


def _apply_faults(trial, installation, observer, recover):
    """Apply the trial's faults. Returns the worst delays by kind of fault, with "none" for the calm between them."""
    chance = random.Random(trial.seed)
    delays = defaultdict(list)
    alone = True  # the installation has recovered from every fault before the next
    for count, fault in enumerate(trial.faults, 1):
        if fault in TROUBLES:
            installation.begin_trouble(fault, chance.choice(trial.onsets_s))
            print(f"{count:4} {fault} begins", flush=True)
            continue
        began = time.monotonic()
        time.sleep(chance.uniform(0.2, 2))
        if alone and observer.delays[-1][0] >= began:
            delays["none"].append(observer.worst_since(began))
        began = time.monotonic()
        name = getattr(installation, fault)() or fault
        if count < len(trial.faults) and fault not in NEVER_OVERLAPPED and chance.random() < trial.overlap:
            alone = False
            print(f"{count:4} {name}", flush=True)
            continue
        recover()
        print(f"{count:4} {name}: worst delay {observer.worst_since(began):.1f} s", flush=True)
        if alone:
            delays[name].append(observer.worst_since(began))
        alone = True
    return delays
