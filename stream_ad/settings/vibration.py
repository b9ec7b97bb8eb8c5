"""How waveforms become rows."""

from fnmatch import fnmatchcase
from typing import Annotated, Self

from pydantic import AfterValidator, Field, FiniteFloat, StringConstraints, model_validator

from stream_ad.settings.section import Section

HIGHEST_RATE_HZ = 10_000_000
STATISTICS = ("rms", "peak", "crest_factor", "kurtosis")
DEFECTS = ("outer_race", "inner_race", "rolling_element", "cage")
SHAFT_BANDS = {"shaft_1x": 1, "shaft_2x": 2}  # and their multiples of the shaft's speed


def _rising(band: tuple[float, float]) -> tuple[float, float]:
    if not 0 <= band[0] < band[1]:
        raise ValueError("a band is its lowest frequency in Hz and then its highest, as in [10, 1000]")
    return band


Band = Annotated[tuple[FiniteFloat, FiniteFloat], AfterValidator(_rising)]
BandName = Annotated[str, StringConstraints(min_length=1, max_length=60)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class BearingSettings(Section):
    """The `[vibration.bearing]` table: a rolling bearing whose inner ring turns with the shaft."""

    elements: int = Field(ge=3, le=1000)
    """The number of balls or rollers in one row."""
    element_diameter: Positive
    """The diameter of one of them, in any unit."""
    pitch_diameter: Positive
    """The diameter of the circle through their centres, in the same unit."""
    contact_angle_deg: float = Field(0.0, ge=0, le=90)
    """The contact angle, which is 0 for a deep-groove or a cylindrical bearing."""

    @model_validator(mode="after")
    def _elements_fit(self) -> Self:
        if self.element_diameter >= self.pitch_diameter:
            raise ValueError("element_diameter must be less than pitch_diameter")
        return self


class ChannelSettings(Section):
    """How the samples of one channel become rows."""

    block_s: float | None = Field(None, ge=0.01, le=600)
    """The length of the block that makes one row. If unset: 1 s, or the whole burst of a source that sends bursts."""
    rate_hz: float | None = Field(None, ge=1, le=HIGHEST_RATE_HZ)
    """Samples a second, for a file or a message that states no rate."""
    bands: dict[BandName, Band] = Field({}, max_length=100)
    """Bands of the spectrum by name, in Hz, as in `{ gear_mesh = [580, 620] }`. If unset: octaves."""
    envelope_bands: dict[BandName, Band] = Field({}, max_length=100)
    """Bands of the envelope's spectrum, likewise. If unset: the bearing's defects, or else thirds of an octave."""
    demodulate_hz: Band | None = Field(None, json_schema_extra={"items": {"type": "number"}})
    """The band whose envelope is taken. If unset: from 1 kHz, or an eighth of the rate if that is less, to 20 kHz."""
    shaft_rpm: Positive | None = None
    """The shaft's usual speed. It gives the bands `shaft_1x` and `shaft_2x`, and places those of the defects."""
    speed_tolerance: float = Field(0.04, gt=0, le=0.5)
    """How far those bands reach to either side, as a share of their frequency. It covers slip and changes of speed."""
    bearing: BearingSettings | None = None
    defect_orders: dict[BandName, Positive] = Field({}, max_length=100)
    """Envelope bands by name, at multiples of the shaft's speed, as in `{ outer_race = 3.585 }`."""

    def check(self) -> None:
        """Raise `ValueError` if the keys do not fit together."""
        if (self.bearing or self.defect_orders) and self.shaft_rpm is None:
            raise ValueError("bearing and defect_orders need shaft_rpm")
        defects = {*self.defect_orders, *(DEFECTS if self.bearing else ())}
        names = [*STATISTICS, *(SHAFT_BANDS if self.shaft_rpm else ()), *self.bands, *self.envelope_bands, *defects]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"{name!r} would name two sensors; give the band another name")


class VibrationSettings(ChannelSettings):
    """The `[vibration]` table, which serves live producers and recordings alike."""

    assets: dict[str, ChannelSettings] = {}  # noqa: RUF012 - pydantic copies defaults
    """Overrides by a pattern of `asset` or `asset/channel`, as in `[vibration.assets."fan-*"]`. The last match wins."""

    def for_channel(self, asset: str, channel: str = "") -> ChannelSettings:
        """This table with every matching override applied. An override replaces a whole key, such as `bands`."""
        names = (asset, f"{asset}/{channel}")
        overrides = [
            override
            for pattern, override in self.assets.items()
            if any(name == pattern or fnmatchcase(name, pattern) for name in names)
        ]
        return self._overridden(*overrides)

    def _overridden(self, *overrides: ChannelSettings) -> ChannelSettings:
        keys = {key: getattr(self, key) for key in ChannelSettings.model_fields}
        for override in overrides:
            keys |= {key: getattr(override, key) for key in override.model_fields_set}
        return ChannelSettings.model_construct(**keys)

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        """A table may leave the speed to another, as a fleet with one kind of bearing does."""
        tables: list[ChannelSettings] = [self, *self.assets.values()]
        any_speed = next((table.shaft_rpm for table in tables if table.shaft_rpm), None)
        for table in tables:
            self._overridden(table).model_copy(update={"shaft_rpm": any_speed}).check()
        return self
