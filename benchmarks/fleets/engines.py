"""C-MAPSS FD002: learn from the early flights of half the engines, and give each of the others only ten."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stream_ad import Monitor, Readings, Settings
from stream_ad.learners.fleet.membership import FIRST_ROWS, joined
from stream_ad.learners.fleet.patterns import Patterns
from stream_ad.patterns.fit import fit
from stream_ad.patterns.sample import draw
from stream_ad.recordings.reader import read_recordings

EARLY_FLIGHTS = 50
# Where an engine's healthy flights end. Wear grows from the first flight on, so neither is the whole truth.
HEALTHY = {"to flight 50": EARLY_FLIGHTS, "to 125 before failure": -125}
FALSE_SHARE = 0.05  # of the engines
SENSORS = (*(f"setting-{number}" for number in (1, 2, 3)), *(f"sensor-{number}" for number in range(1, 22)))
FLIGHT_MS = 3_600_000


def lives(folder: Path) -> list[np.ndarray]:
    table = np.loadtxt(folder / "cmapss" / "train_FD002.txt.gz")
    return [table[table[:, 0] == unit, 2:] for unit in np.unique(table[:, 0])]


def readings(engines: list[np.ndarray]) -> list[Readings]:
    return [
        Readings.of_asset(f"engine-{number}", SENSORS, FLIGHT_MS * np.arange(len(life)), life)
        for number, life in enumerate(engines)
    ]


def monitored(engines: list[np.ndarray], **monitor: object) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each engine's `[flight, 1]` scores and its alarm, from the Monitor."""
    [results] = Monitor(Settings(device="cpu", monitor=monitor)).process(Readings.join(readings(engines))).scores
    rows = [results.owner == results.assets.index(f"engine-{number}") for number in range(len(engines))]
    return [results.score[own, None] for own in rows], [results.alarm[own] for own in rows]


def gaussian(rows: np.ndarray, shrinkage: float) -> Patterns:
    """One pattern, the same for every engine."""
    covariance, none = np.cov(rows.T), np.zeros((len(SENSORS), len(SENSORS)))
    covariance += np.diag(shrinkage * covariance.diagonal() + 1e-10)
    return Patterns(SENSORS, (), rows.mean(0)[None], covariance[None], none, none[:1], none, none[:0])


def statistics(patterns: Patterns, life: np.ndarray) -> np.ndarray:
    """`[flight, statistic]`, as the Monitor would get them from these patterns."""
    member = joined(patterns, SENSORS, life[:FIRST_ROWS])
    later = member.preview(0, life[FIRST_ROWS:]).statistics
    return np.pad(later, ((FIRST_ROWS, 0), (0, 0)), constant_values=np.nan)


def warnings(alarms: list[np.ndarray], healthy: int) -> np.ndarray:
    """For each engine, the flights from its first alarm after the healthy ones to its failure; 0 without one."""
    return np.array([np.maximum.accumulate(alarm[healthy:]).sum() for alarm in alarms])


def measure(scores: list[np.ndarray]) -> dict[str, str]:
    """An alarm is three flights in a row over a threshold. Of several scores, the best in hindsight counts."""
    padded = (np.pad(np.nan_to_num(score), ((2, 0), (0, 0))) for score in scores)
    held, row = [sliding_window_view(score, 3, axis=0).min(-1) for score in padded], {}
    for name, healthy in HEALTHY.items():
        limits = np.quantile([score[:healthy].max(0) for score in held], 1 - FALSE_SHARE, axis=0, method="higher")
        each = [warnings([score[:, at] > limit for score in held], healthy) for at, limit in enumerate(limits)]
        best = max(each, key=np.mean)
        row |= {f"healthy {name}: median": f"{np.median(best):.0f}", f"least ({name})": str(best.min())}
    return row


def compare(folder: Path) -> tuple[list[dict[str, str]], str]:
    """The table, and a line on what the shared patterns do at the Monitor's own limits."""
    engines = lives(folder)
    early, watched = [life[:EARLY_FLIGHTS] for life in engines[::2]], engines[1::2]
    with read_recordings([readings(early)], Settings()) as recordings:
        patterns = fit(draw(recordings)).patterns
    with tempfile.TemporaryDirectory() as scratch:
        patterns.save(file := Path(scratch) / "engines.patterns")
        scores, alarms = monitored(watched, patterns=str(file))
    spread = patterns.offsets + patterns.quirks[..., None] * np.eye(len(SENSORS))
    pooled_mixture = replace(
        patterns, covariances=patterns.covariances + spread, offsets=0 * patterns.offsets, quirks=0 * patterns.quirks
    )
    pooled = gaussian(np.concatenate(early), 0)
    arms = {
        "shared patterns": scores,
        "a Gaussian per engine": [statistics(gaussian(life[:FIRST_ROWS], 1e-3), life) for life in watched],
        "one pooled Gaussian": [statistics(pooled, life) for life in watched],
        "the patterns, without each engine's own levels": [statistics(pooled_mixture, life) for life in watched],
        "stream-ad without patterns, given 30 flights": monitored(watched, warmup=30)[0],
    }
    early_share, late_share = (np.mean([alarm[:end].any() for alarm in alarms]) for end in HEALTHY.values())
    line = (
        f"{len(patterns.means)} patterns. At the default limits, {early_share:.0%} of the engines alarm by flight"
        f" {EARLY_FLIGHTS}, and {late_share:.0%} with over 125 to go. The median warning is"
        f" {np.median(warnings(alarms, EARLY_FLIGHTS)):.0f} flights."
    )
    return [{"": name} | measure(scores) for name, scores in arms.items()], line
