"""What it costs to prepare a fleet's results for InfluxDB: python -m benchmarks.writing"""

import time
from collections.abc import Callable, Sized

import numpy as np
from influxdb_client import Point

from consumers.thinning import Thinning
from stream_ad.results import Scores, Status
from stream_ad.settings.storage import WriterSettings
from stream_ad.storage.line_protocol import score_lines, sensor_lines
from stream_ad.storage.store import ChosenResults
from stream_ad.storage.summaries.written_hours import written_hours

ASSETS, SENSORS, SECONDS = 1000, 8, 60
NAMES = [f"pump-{index}" for index in range(ASSETS)]
LEARNERS = ("t2", "rcae", "vmf")


def fleet_row(second: int) -> Scores:
    """Random results for one row of every asset."""
    random = np.random.default_rng(second)
    shares = random.random((ASSETS, SENSORS), np.float32)
    return Scores(
        assets=NAMES,
        sensors=[tuple(f"sensor-{index}" for index in range(SENSORS))] * ASSETS,
        learner_names=LEARNERS,
        owner=np.arange(ASSETS),
        source=np.arange(ASSETS),
        times_ms=np.full(ASSETS, 1_772_352_000_000 + 1000 * second),
        status=np.full(ASSETS, Status.watching, np.uint8),
        progress=np.ones(ASSETS, np.float32),
        mode=np.ones(ASSETS, np.int8),
        learners=random.random((ASSETS, len(LEARNERS)), np.float32),
        score=random.random(ASSETS, np.float32),
        alarm=np.zeros(ASSETS, bool),
        change=np.zeros(ASSETS, bool),
        shares=shares,
        ranking=np.argsort(-shares)[:, :3].astype(np.int16),
        actual=random.normal(30, 1, (ASSETS, SENSORS)).round(3),
        expected=random.normal(30, 1, (ASSETS, SENSORS)),
    )


def with_the_clients_point(scores: Scores) -> list[str]:
    """The lines of `score_lines`, built as influxdb-client would have them built."""
    rows = zip(NAMES, scores.learners.tolist(), scores.score.tolist(), scores.responsible(), strict=True)
    lines = []
    for asset, (t2, rcae, vmf), score, sensors in rows:
        point = Point("score").tag("asset", asset).field("t2", t2).field("rcae", rcae).field("vmf", vmf)
        point.field("score", score).field("alarm", 0.0).field("change", 0.0).field("mode", 1.0)
        point.field("status", "watching").field("sensors", sensors)
        lines.append(point.time(1_772_352_000_000_000_000).to_line_protocol())
    return lines


def assets_to_note(scores: Scores) -> set[str]:
    (assets,) = written_hours(ChosenResults(scores=[scores])).values()
    return assets


def main() -> None:
    batches = [fleet_row(second) for second in range(SECONDS)]
    thinning = Thinning(WriterSettings(), max_bytes=10**9)
    steps: dict[str, Callable[[Scores], Sized]] = {
        "a score's line": score_lines,
        "the same through influxdb-client's `Point`": with_the_clients_point,
        "a sensor's line": sensor_lines,
        "choosing whether to store a row": lambda scores: thinning.choose(scores)[0][0].owner,
        "noting a row's hour for the summaries": assets_to_note,
    }
    print("| work | µs of CPU |\n| --- | --- |")
    for name, step in steps.items():
        began_s = time.process_time()
        count = sum(len(step(scores)) for scores in batches)
        print(f"| {name} | {(time.process_time() - began_s) / count * 1e6:.1f} |")


if __name__ == "__main__":
    main()
