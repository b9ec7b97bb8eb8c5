"""The settings of a command."""

from pathlib import Path
from typing import Any

from stream_ad.cli.standalone.folder import DataFolder
from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Read the configuration, the environment and the flags, as `Settings.load` does, and then the tag list."""
    settings = Settings.load(config, **flags)
    if settings.standalone.data:
        if flags.get("kafka", {}).get("brokers"):
            raise StreamAdError("--brokers names Kafka, and --data or standalone.data a folder; leave one of them out")
        settings = _with_data_folder(config, settings.standalone.data, settings)
    if config and settings.plant.table:
        settings = _with_table_beside(config, settings.plant.table, settings)
    if not settings.recording.tag_list:
        return settings

    from stream_ad.recordings.tag_list.merging import named_tag_list, with_tag_list  # only now: they load Polars

    return with_tag_list(settings, named_tag_list(settings, config))


def _with_data_folder(config: Path | None, data: Path, settings: Settings) -> Settings:
    """A relative path starts at the configuration, so that a command finds the same folder from anywhere."""
    return DataFolder(config.parent / data if config else data).named_in(settings)


def _with_table_beside(config: Path, table: Path, settings: Settings) -> Settings:
    """Like the tag list, the plant's table is looked for beside the configuration, and then in the working folder."""
    beside = config.parent / table
    if table.is_file() and not beside.is_file():
        return settings
    return settings.model_copy(update={"plant": settings.plant.model_copy(update={"table": beside})})
