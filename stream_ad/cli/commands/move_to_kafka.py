"""`stream-ad move-to-kafka`, which takes a plant from the folder of `stream-ad standalone` to Kafka and InfluxDB."""

from contextlib import ExitStack, closing
from typing import Annotated

import typer

from stream_ad.cli.answers import warn
from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Brokers, Config, Data, InfluxUrl
from stream_ad.cli.standalone.folder import DataFolder
from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings
from stream_ad.wording import counted


def command(
    data: Data = None,
    brokers: Brokers = None,
    influx_url: InfluxUrl = None,
    history: Annotated[bool, typer.Option(help="Whether to copy the stored history into InfluxDB.")] = True,
    config: Config = None,
) -> None:
    """Carry the models, alarms, settings, cases and history of a stopped `standalone` to Kafka and InfluxDB."""
    settings = load_settings(config, standalone={"data": data}, influx={"url": influx_url})
    # kafka-python can ask for a group's offsets without joining it, and either client goes on from those that it sets.
    to_kafka = Settings.load(config, kafka={"brokers": brokers, "client": "kafka-python"})
    if settings.standalone.data is None:
        raise StreamAdError("name the folder of `stream-ad standalone`: --data FOLDER")
    folder = DataFolder(settings.standalone.data)
    folder.require()

    from stream_ad.broker import Topic
    from stream_ad.broker.kafka import KafkaBroker
    from stream_ad.cli.moving.move import move_plant
    from stream_ad.cli.moving.settling import store_results
    from stream_ad.storage.copying import copy_history
    from stream_ad.storage.influx import InfluxStore

    with folder.claimed(), folder.open_log(settings) as log, ExitStack() as stack:
        influx = stack.enter_context(closing(InfluxStore(settings.influx))) if history else None
        if influx:
            influx.prepare()  # a wrong address shows before anything is moved
        with KafkaBroker(to_kafka, warn=warn) as kafka:
            kafka.require(*Topic)
            typer.echo(move_plant(log, kafka, settings, warn))
        if influx:
            typer.echo("`stream-ad run` and the producers can start now. Copying the history.")
            with closing(folder.open_store(settings)) as store:
                store_results(log, store, settings)
                rejections = copy_history(store, influx)
            if rejections:
                points = counted(sum(rejection.points for rejection in rejections), "point")
                raise StreamAdError(
                    f"InfluxDB refused {points} of the history, and took the rest: {rejections[0].reason}"
                )
            typer.echo(f"Copied the history to InfluxDB at {settings.influx.url}.")
