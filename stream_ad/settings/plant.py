"""How the plant's assets are arranged."""

from pydantic import Field

from stream_ad.settings.section import Section


class PlantSettings(Section):
    """The `[plant]` table."""

    separator: str = Field("/", min_length=1)
    """What parts the levels of a name such as `site/area/asset`."""
