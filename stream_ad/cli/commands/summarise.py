"""`stream-ad summarise`, which makes InfluxDB's summaries of hours and days without a writer."""

from contextlib import closing, suppress
from typing import Annotated

import typer

from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Config, InfluxUrl
from stream_ad.cli.running import until_stopped
from stream_ad.errors import StreamAdError
from stream_ad.retrying import Stopped


def command(
    again: Annotated[bool, typer.Option("--again", help="Also make anew those that seem up to date.")] = False,
    influx_url: InfluxUrl = None,
    config: Config = None,
) -> None:
    """Make the summaries by which InfluxDB shows long periods quickly. A writer that may read does so by itself."""
    from stream_ad.storage.influx import InfluxStore
    from stream_ad.storage.influx_summariser import SummaryPace
    from stream_ad.storage.store import LATEST_MS

    settings = load_settings(config, influx={"url": influx_url})
    if settings.standalone.data is not None:
        raise StreamAdError("this command is for InfluxDB; `stream-ad standalone` keeps its own summaries")
    with closing(InfluxStore(settings.influx)) as store, until_stopped() as stop, suppress(Stopped):
        typer.echo("Summarising, from the newest day back. The console and the writer may run meanwhile.")
        while store.summarise(stop):
            pass
        done_from_ms = LATEST_MS if again else 0
        while done_from_ms:
            done_from_ms = store.summariser.summarise_day_before(done_from_ms, SummaryPace(stop))
        typer.echo("The summaries are up to date, but for the hours that are still being written.")
        return
    raise StreamAdError("stopped before the end; what is summarised is kept")
