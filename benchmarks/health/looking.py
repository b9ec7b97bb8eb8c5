"""Runs a recording through a Monitor and a store, and looks at its health as the console would have from day to day."""

from collections.abc import Iterator, Mapping
from contextlib import closing

from benchmarks.years.recordings import DAY_MS, Recording
from stream_ad import Monitor, Readings, Settings
from stream_ad.console.degradation.outlook import SensorOutlook, sensor_outlook
from stream_ad.storage.health import SensorReviews
from stream_ad.storage.sqlite import SqliteStore
from stream_ad.storage.store import LATEST_MS, ChosenResults, SensorDescription

# The reference belongs to `relations`, which joins whatever learners are named. One is enough, and much quicker.
QUICK = {"learners": ["t2"]}


def reviewed(recording: Recording, settings: Mapping[str, object]) -> dict[str, SensorReviews]:
    """Each sensor's reviews. `settings` are keys of the table `[monitor]`."""
    readings = Readings.of_asset(recording.name, recording.sensors, recording.times_ms, recording.values)
    [scores] = Monitor(Settings(monitor={**QUICK, **settings})).process(readings).scores
    with closing(SqliteStore(":memory:")) as store:
        store.write(ChosenResults(reviews=list(scores.reviews)))
        return store.health.history([recording.name], 0, LATEST_MS).get(recording.name, {})


def looks(
    reviews: SensorReviews, described: SensorDescription, start_ms: int, end_ms: int, every_days: int = 7
) -> Iterator[SensorOutlook | None]:
    """The outlook at regular times, from the reviews until then; `None` before the first."""
    for time_ms in range(start_ms, end_ms, every_days * DAY_MS):
        known = reviews.only(reviews.times_ms <= time_ms)
        yield sensor_outlook(known, described) if len(known.times_ms) else None
