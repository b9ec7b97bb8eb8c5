"""The settings of a command."""

from pathlib import Path
from typing import Any

from stream_ad.settings import Settings


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Read the configuration, the environment and the flags, as `Settings.load` does, and then the tag list."""
    settings = Settings.load(config, **flags)
    if config and settings.plant.table:
        settings = _with_table_beside(config, settings.plant.table, settings)
    if not settings.recording.tag_list:
        return settings

    from stream_ad.recordings.tag_list.merging import named_tag_list, with_tag_list  # only now: they load Polars

    return with_tag_list(settings, named_tag_list(settings, config))


def _with_table_beside(config: Path, table: Path, settings: Settings) -> Settings:
    """Like the tag list, the plant's table is looked for beside the configuration, and then in the working folder."""
    beside = config.parent / table
    if table.is_file() and not beside.is_file():
        return settings
    return settings.model_copy(update={"plant": settings.plant.model_copy(update={"table": beside})})
