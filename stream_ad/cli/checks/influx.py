"""Tries InfluxDB, as the writer and the console use it."""

from contextlib import closing

from stream_ad.settings import Settings


def check_influx(settings: Settings) -> str:
    from stream_ad.storage.influx import InfluxStore

    with closing(InfluxStore(settings.influx)) as store:
        takes_writes = store.prepare()
        store.prove_reading()
    return f"{takes_writes}, and lets them be read"
