"""How quick the ranking by degradation is, over a real InfluxDB: `python -m benchmarks.health.ranking [ASSETS]`.

Each asset has 8 sensors and 120 days of reviews, and one in twenty wears. It starts its own server.
"""

import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from stream_ad.clock import now_ms
from stream_ad.settings.storage import InfluxSettings
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.store import AssetDescription, ChosenResults, SensorDescription
from tests.console.staged import staged
from tests.health.reviews import drift, reviews
from tests.servers import new_influx, running

DAYS, SENSORS, WEARING = 120, 8, 20


def fill(store: InfluxStore, assets: list[str]) -> None:
    end_ms = now_ms()
    for number, asset in enumerate(assets):
        deviations = {f"sensor-{sensor}": drift(DAYS, seed=SENSORS * number + sensor) for sensor in range(SENSORS)}
        if number % WEARING == 0:
            deviations["sensor-0"] = drift(DAYS, a_day=0.02 + number / len(assets) / 20, seed=number)
        described = AssetDescription(asset, end_ms, {"sensor-0": SensorDescription(high=80)})
        store.write(ChosenResults(descriptions=[described], reviews=reviews(asset, end_ms, **deviations)))


def main() -> None:
    assets = [f"pump-{number}" for number in range(int(sys.argv[1]) if sys.argv[1:] else 5000)]
    with (
        tempfile.TemporaryDirectory() as folder,
        running(new_influx(Path(folder) / "influx")) as influx,
        closing(InfluxStore(InfluxSettings(url=influx.url, timeout_s=120))) as store,
    ):
        fill(store, assets)
        with staged(store=store) as stage:
            stage.score(assets)

            def timed(path: str, **query: object) -> float:
                start = time.perf_counter()
                stage.get(path, **query)
                return time.perf_counter() - start

            start = time.perf_counter()
            worn_s = None
            while (answer := stage.get("degradation"))["reasons"].get("unread"):
                if worn_s is None and answer["counts"]["degrading"] >= len(assets[::WEARING]):
                    worn_s = time.perf_counter() - start
                time.sleep(2)
            all_s = time.perf_counter() - start
            print(f"{len(assets):,} assets: the worn were ranked after {worn_s or all_s:.0f} s, all in {all_s:.0f} s")
            print(answer["counts"])
            for what, path, query in (
                ("the ranking", "degradation", {}),
                ("a worn asset's health", "degradation/asset", {"asset": assets[0]}),
            ):
                seconds = [timed(path, **query) for _ in range(20)]
                print(f"{what}: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s, of 20")


if __name__ == "__main__":
    main()
