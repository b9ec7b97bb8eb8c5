"""What the plant knows of a sensor, and no model can learn."""

from typing import Self

from pydantic import Field, FiniteFloat, model_validator

from stream_ad.settings.section import Section

LONGEST_UNIT = 40  # characters
LONGEST_DESCRIPTION = 200


class SensorSettings(Section):
    """The `[monitor.sensors.NAME]` table. `NAME` may be a pattern: the last match wins, and the exact name over all."""

    description: str | None = Field(None, max_length=LONGEST_DESCRIPTION)
    """What people call it, such as `gearbox oil temperature`."""
    unit: str | None = Field(None, max_length=LONGEST_UNIT)
    """Its unit, such as `°C`. If unset: the one that a file or a producer states."""
    high: FiniteFloat | None = None
    """A reading above this raises the alarm `limit`, also during the warm-up."""
    low: FiniteFloat | None = None
    """Likewise, below."""
    valid: tuple[FiniteFloat, FiniteFloat] | None = Field(None, json_schema_extra={"items": {"type": "number"}})
    """The lowest and the highest reading that can be true, as in `[-50, 150]`. Any other counts as missing."""
    least_change: FiniteFloat | None = Field(None, gt=0)
    """A sensor that is closer than this to what is expected of it raises no alarm, however unusual that is."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError("low must be below high")
        if self.valid and self.valid[0] >= self.valid[1]:
            raise ValueError("valid must be the lowest reading, and then the highest")
        return self


UNDESCRIBED = SensorSettings()
