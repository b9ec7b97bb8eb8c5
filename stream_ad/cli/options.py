"""Flags that several commands share. `None` leaves the setting to the configuration."""

from pathlib import Path
from typing import Annotated

import typer
from typing_extensions import TypeAliasType

RowsOrDuration = TypeAliasType("RowsOrDuration", int | str)  # typer takes no plain union

Config = Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of settings.")]
Brokers = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Kafka's brokers, separated by commas.")]
Data = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", resolve_path=True, help="The folder of `stream-ad standalone`, instead of servers."),
]
InfluxUrl = Annotated[str | None, typer.Option(metavar="URL", help="InfluxDB's address.")]
Host = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Where to listen; 127.0.0.1 if unset.")]
MetricsPort = Annotated[int | None, typer.Option(metavar="PORT", help="Serve /metrics, /healthz and /readyz here.")]
Warmup = Annotated[
    RowsOrDuration | None,
    typer.Option(
        metavar="ROWS|DURATION", parser=str, help="What a new asset learns from, as 5000 or 60d; 1,000 rows if unset."
    ),
]
Start = Annotated[
    str | None,
    typer.Option("--from", metavar="TIME", help="Readings from this time, as 2026-03-01T08:00, or this age, as 6h."),
]
End = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Readings before this time or age.")]
AssetPatterns = Annotated[
    list[str] | None, typer.Option(metavar="PATTERN", help="Only such assets, as in 'pump-*'. Repeatable.")
]
Frozen = Annotated[
    bool | None, typer.Option("--frozen/--learning", help="Whether the model stays as it is, or goes on learning.")
]
Ignore = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column that is no sensor. Repeatable.")]
Timezone = Annotated[
    str | None,
    typer.Option(
        metavar="ZONE", help="The zone of times that have none, such as Europe/Berlin or +02:00; UTC if unset."
    ),
]
