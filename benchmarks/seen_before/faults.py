"""Faults of known kinds, with the journal that the real Monitor writes of them."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.accuracy.recordings import skab
from producers.simulator import Plant
from producers.simulator.plant import CYCLE_ROWS
from stream_ad import Monitor, Readings, Settings
from stream_ad.alarms.records import Transition

HEALTHY_ROWS = 1000
DAY_MS = 86_400_000

# By the descriptions that are published with the runs of the folder `other`.
SKAB_OTHER = {
    "leak": range(1, 5),
    "imbalance": range(5, 10),
    "more water": (10, 11),
    "cavitation": (12, 13),
    "hot": (14,),
}


class KnownFault(NamedTuple):
    asset: str
    kind: str
    start_ms: int
    end_ms: int


class LabelledJournal(NamedTuple):
    entries: list[Transition]
    faults: list[KnownFault]


def simulated(seed: int, assets: int = 12, cycles: int = 6) -> LabelledJournal:
    """Each pump and conveyor fails once in a cycle, in one of its three ways."""
    plant = Plant(assets, seed, HEALTHY_ROWS)
    monitor = Monitor(Settings(monitor={"warmup": HEALTHY_ROWS}, device="cpu"))
    rows = HEALTHY_ROWS + cycles * CYCLE_ROWS
    entries = []
    for start in range(0, rows, 500):
        entries += monitor.process(plant.readings(start, min(start + 500, rows))).transitions
    times_ms = plant.times_ms(0, rows + CYCLE_ROWS).tolist()
    faults = [
        KnownFault(each.asset, each.name, times_ms[each.start], times_ms[each.stop]) for each in plant.faults(rows)
    ]
    return LabelledJournal(entries, faults)


def water_pump(data: Path) -> LabelledJournal:
    """SKAB's runs as so many peers, each with a model of its own, a day apart and in the order of their recording."""
    files = sorted(file for part in ("other", "valve1", "valve2") for file in (data / "skab" / part).iterdir())
    runs = sorted(zip(skab(data), files, strict=True), key=lambda run: run[0].seconds[0])
    monitor = Monitor(Settings(monitor={"warmup": runs[0][0].warmup}, device="cpu"))
    entries, faults = [], []
    for day, (run, file) in enumerate(runs, start=20_000):
        asset = f"pump-{day}"
        times_ms = day * DAY_MS + (1000 * (run.seconds - run.seconds[0])).astype(int)
        sensors = [f"sensor {number}" for number in range(run.values.shape[1])]
        entries += monitor.process(Readings.of_asset(asset, sensors, times_ms, run.values)).transitions
        faulty_ms = times_ms[run.warmup :][run.faulty].tolist()
        faults.append(KnownFault(asset, _skab_kind(file), faulty_ms[0], faulty_ms[-1]))
    return LabelledJournal(entries, faults)


def _skab_kind(file: Path) -> str:
    if file.parent.name != "other":
        return "closed valve"  # at the inlet or the outlet
    return next(kind for kind, numbers in SKAB_OTHER.items() if int(file.name.split(".")[0]) in numbers)
