"""Settings of the single-machine mode."""

from pathlib import Path

from pydantic import Field

from stream_ad.settings.section import Section


class StandaloneSettings(Section):
    """The `[standalone]` table."""

    data: Path | None = None
    """The folder of `stream-ad standalone`. If it is set, other commands use that folder in place of Kafka and
    InfluxDB. A relative path starts at the configuration file."""
    producers: tuple[str, ...] | None = None
    """The producers to run, each named as for `stream-ad produce`. If unset, every table under `[producers]`."""
    log_mb: int = Field(4000, ge=50)
    """About how much disk the log may take, besides the models. Past it, the oldest readings and scores are deleted."""
    history_rows: int = Field(20_000_000, ge=10_000)
    """How many scores, and how many sensors' values, the history keeps singly. Older ones live on in its summaries."""
