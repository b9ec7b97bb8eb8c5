"""The settings of a command."""

from pathlib import Path
from typing import Any

from stream_ad.settings import Settings


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Read the configuration, the environment and the flags, as `Settings.load` does."""
    return Settings.load(config, **flags)
