"""Opens the log and the store that the settings name: Kafka and InfluxDB, or the folder `standalone.data`."""

from typing import TYPE_CHECKING

from stream_ad.cli.standalone.folder import DataFolder
from stream_ad.settings import Settings

if TYPE_CHECKING:
    from stream_ad.broker import Broker
    from stream_ad.storage.store import Store


def open_log(settings: Settings, *, create: bool = True) -> "Broker":
    """With `create`, Kafka's topics are made if absent. A folder's log is made only by `stream-ad standalone`."""
    if folder := _data_folder(settings):
        return folder.open_log(settings)

    from stream_ad.broker.kafka import KafkaBroker

    return KafkaBroker(settings, create=create)


def open_store(settings: Settings) -> "Store":
    """Close it after use. A folder's store may be read while its services run."""
    if folder := _data_folder(settings):
        return folder.open_store(settings)

    from stream_ad.storage.influx import InfluxStore

    return InfluxStore(settings.influx)


def log_name(settings: Settings) -> str:
    """Where the log is, for a sentence."""
    folder = settings.standalone.data
    return f"the log in {folder}" if folder else f"Kafka at {settings.kafka.brokers}"


def _data_folder(settings: Settings) -> DataFolder | None:
    if settings.standalone.data is None:
        return None
    folder = DataFolder(settings.standalone.data)
    folder.require()
    return folder
