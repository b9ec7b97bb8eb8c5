"""How recordings are read."""

import codecs
from datetime import datetime
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from stream_ad.settings.plant_days import ZoneName
from stream_ad.settings.section import Section
from stream_ad.settings.vibration import Positive


class RecordingSettings(Section):
    """The `[recording]` table. What is unset is worked out from each file, or asked for if it cannot be."""

    timezone: ZoneName = "UTC"
    """The zone of times that have none: a name such as `Europe/Berlin`, or a fixed offset such as `+02:00`."""
    time_column: str | PositiveInt | None = None
    """The column of times, by name or by number from 1."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year in dates such as 01/02/24."""
    time_unit: Literal["ns", "us", "ms", "s", "min", "h", "excel"] | None = None
    """The unit of times that are numbers. They count from 1970, but for Excel's days."""
    period_s: float | None = Field(None, ge=0.001, le=31 * 86_400)
    """The time between the rows of a file that has no times. They then count from 1970."""
    spread_repeated_times: bool = False
    """Spread rows that share a time evenly up to the next possible time, instead of scoring only the first."""
    asset: str | None = Field(None, min_length=1)
    """The asset of files that have no asset column, instead of each file's name. Such files are joined."""
    asset_column: str | PositiveInt | None = None
    """The column that names each row's asset, by name or by number from 1."""
    tag_column: str | PositiveInt | None = None
    """The column that names each row's tag in a long table, by name or by number from 1."""
    value_column: str | PositiveInt | None = None
    """The column of a long table's values, by name or by number from 1."""
    ignore: tuple[str, ...] = ()
    """Columns or tags that are no sensors."""
    ignore_tags: tuple[str, ...] = ()
    """Tags of an InfluxDB measurement or export to keep out of names, as a live producer's `ignore_tags` does."""
    tag_list: str | None = None
    """A CSV file or workbook that describes the sensors, beside this file or in the working folder."""
    missing_values: tuple[float, ...] = ()
    """Numbers that stand for a missing value, such as -999."""
    largest_value: PositiveFloat | None = None
    """Numbers further from zero than this are missing."""
    good_quality: tuple[str | int, ...] | None = None
    """The codes that mean good in a long table's quality column, or in a wide table's status columns."""
    decimal_mark: Literal[".", ","] | None = None
    """How to read 1,234 and 1.234."""
    separator: str | None = Field(None, pattern=r"^[\t -!#-~]$")
    """The character between a CSV file's columns."""
    encoding: str | None = None
    """A text file's encoding, such as `cp1251` or `shift_jis`."""
    header_line: PositiveInt | None = None
    """The line that names the columns, from 1."""
    sheet: str | None = None
    """A workbook's sheet. If unset: the one with the most cells."""
    waveforms: tuple[str, ...] | None = None
    """The channels that are summarised as waveforms, by name or pattern. If unset: those faster than 1 kHz."""
    start: datetime | None = None
    """When a file of samples begins, if neither it nor its name says, as in `"2026-03-14T08:00"`. If unset: 1970."""
    full_scale: Positive | tuple[Positive, ...] | None = None
    """What a WAV file's largest possible sample stands for: one number, or one for each channel. If unset: 1."""
    full_scale_unit: str | tuple[str, ...] | None = None
    """The unit of `full_scale`, such as `g`: one, or one for each channel."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        try:
            return given and codecs.lookup(given).name
        except LookupError as error:
            raise ValueError(str(error)) from error
