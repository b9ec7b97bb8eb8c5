"""Generated cases that the public sets lack: each learner's own kind of fault, slow drift, and spoilt training."""

import math
from collections.abc import Callable

import numpy as np
import torch

from benchmarks.accuracy.detectors import DETECTORS
from benchmarks.accuracy.recordings import Recording
from stream_ad.learners.component import Shape
from stream_ad.learners.rcae.autoencoder import Autoencoder
from stream_ad.learners.torch_component import ScaledRows
from stream_ad.settings.monitor import AutoencoderSettings
from stream_ad.state import parts
from tests.plants import plant

WARMUP, ONSET, COPIES = 1000, 1500, 8


def _step(seed: int) -> np.ndarray:
    values = plant(2500, seed)
    values[ONSET:, 0] += 2
    return values


def _ratio(seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    values = random.lognormal(0, 0.5, (2500, 1)) * random.normal(1, 0.02, (2500, 6))
    values[ONSET:, 0] *= 1.03
    return values


def _bend(seed: int) -> np.ndarray:
    """A pump whose head, power and efficiency follow its flow, until the efficiency curve flattens."""
    random = np.random.default_rng(seed)
    flow = random.uniform(0, 2, 2500)
    efficiency = np.sin(np.pi * flow)
    efficiency[ONSET:] *= 0.5
    return np.column_stack([efficiency, flow, 4 - flow**2, flow**3 / 4, np.sqrt(flow)]) + random.normal(
        0, 0.02, (2500, 5)
    )


def _copies(build: Callable[[int], np.ndarray]) -> list[Recording]:
    copies = [build(seed) for seed in range(COPIES)]
    return [Recording(v, np.arange(len(v)), np.arange(WARMUP, len(v)) >= ONSET) for v in copies]


def specialities() -> list[dict[str, str]]:
    """The share of faulty rows in alarm."""
    cases = {"step of 2 σ": _copies(_step), "3% in a ratio, under load": _copies(_ratio), "bent curve": _copies(_bend)}
    return [
        {"": name}
        | {case: f"{np.mean([o.alarm[ONSET - WARMUP :] for o in detector(rows)]):.0%}" for case, rows in cases.items()}
        for name, detector in list(DETECTORS.items())[:4]
    ]


def drifts() -> list[dict[str, str]]:
    table = []
    for rate in (1, 0.5, 0.3, 0.2, 0.1):
        ramp = np.outer(np.maximum(np.arange(20_000) - ONSET, 0) * rate / 1000, np.eye(6)[0])
        outcomes = DETECTORS["stream-ad"](_copies(lambda seed, ramp=ramp: plant(len(ramp), seed) + ramp))
        delays = [outcome.alarm.argmax() + WARMUP - ONSET for outcome in outcomes if outcome.alarm.any()]
        delay = f"{np.median(delays):,.0f}" if delays else "–"
        table.append({"σ per 1,000 rows": str(rate), "alarmed": f"{len(delays)} of {COPIES}", "rows until then": delay})
    return table


def contamination(healthy: Recording) -> list[dict[str, str]]:
    """The autoencoder's mean squared error on clean rows, after a warm-up in which some values are 10 σ out."""
    training, test = np.split(healthy.values, [healthy.warmup])
    training, test = (
        torch.tensor((part - training.mean(0)) / training.std(0)).float()[None] for part in (training, test)
    )
    chance, slot, table = torch.rand(training.shape, generator=torch.Generator().manual_seed(0)), torch.tensor([0]), []
    for share in (0, 0.02, 0.05):
        table.append({"spoilt values": f"{share:.0%}"})
        for name, settings in (("with N", {}), ("without N", {"noise_threshold": math.inf})):
            learner = Autoencoder(Shape(test.shape[-1], 2000), AutoencoderSettings(**settings))
            parts.resize(learner, 1)
            learner.fit_tensors(slot, ScaledRows(training + 10 * (chance < share), 0 * training), 0 * training[:, 0])
            expected = learner.score_tensors(slot, ScaledRows(test, 0 * test)).expected
            table[-1][name] = f"{(expected - test).square().mean():.2f}"
    return table


def budget() -> list[dict[str, str]]:
    """False alarms on healthy plants of 6 sensors, at the default budget."""
    table = []
    for period_s, assets, rows in ((1, 32, 162_000), (60, 32, 43_200)):
        healthy = [
            Recording(plant(WARMUP + rows, seed), period_s * np.arange(WARMUP + rows), np.zeros(rows, bool))
            for seed in range(assets)
        ]
        raised = sum((np.diff(o.alarm, prepend=False) & o.alarm).sum() for o in DETECTORS["stream-ad"](healthy))
        months = assets * rows * period_s / (30 * 86_400)
        table.append({"period": f"{period_s} s", "asset-months": f"{months:.0f}", "false alarms": str(raised)})
    return table
