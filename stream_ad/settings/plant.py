"""How the plant's assets are arranged."""

from pathlib import Path

from pydantic import Field

from stream_ad.settings.plant_days import TimeOfDay
from stream_ad.settings.section import Section


class PlantSettings(Section):
    """The `[plant]` table."""

    separator: str = Field("/", min_length=1)
    """What parts the levels of a name such as `site/area/asset`."""
    table: Path | None = None
    """A CSV file or workbook that gives assets their branches and classes. Others are placed by their names."""
    levels: tuple[str, ...] = ()
    """The table's columns of levels, from the top down, if they are not called `site`, `area`, `line` or the like."""
    shift_starts: tuple[TimeOfDay, ...] = Field(("06:00", "14:00", "22:00"), min_length=1, max_length=24)
    """The times of day at which shifts begin, on the clocks of `monitor.timezone`."""
