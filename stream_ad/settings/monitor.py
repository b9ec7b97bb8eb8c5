"""How an asset is watched."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, PositiveFloat, PositiveInt, TypeAdapter, field_validator

from stream_ad.conditions import Condition
from stream_ad.errors import StreamAdError
from stream_ad.settings.plant_days import StretchText, ZoneName
from stream_ad.settings.section import Section
from stream_ad.settings.sensors import UNDESCRIBED, SensorSettings
from stream_ad.wording import parse_duration

MONTH_MS = 30 * 86_400_000  # the month of `false_alarms_per_month`
FEWEST_WARMUP_ROWS, MOST_WARMUP_ROWS = 30, 1_000_000
LONGEST_WARMUP_MS = 3660 * 86_400_000


# A change to one of these needs a new fit.
FITTING_SETTINGS = ("warmup", "learners", "relations", "calendar", "duty", "extremes", "seed", "t2", "rcae", "vmf")

_WARMUP_ROWS = TypeAdapter[int](Annotated[int, Field(ge=FEWEST_WARMUP_ROWS, le=MOST_WARMUP_ROWS)])


class HotellingSettings(Section):
    """The `[monitor.t2]` table."""

    lags: int = Field(1, ge=0, le=4)
    """Earlier rows that predict a row. 0 gives the textbook statistic on levels."""


class AutoencoderSettings(Section):
    """The `[monitor.rcae]` table."""

    model_config = ConfigDict(ser_json_inf_nan="strings")

    warmup_steps: PositiveInt = 200
    """Training steps at the end of the warm-up."""
    noise_threshold: PositiveFloat = 2.5
    """λ/2, in standard deviations of the residuals: what lies beyond goes into N. `inf` switches N off."""
    cycles: bool = True
    """Whether it also learns the shape of an asset's cycle, over whole windows, if it finds one."""


class DirectionalSettings(Section):
    """The `[monitor.vmf]` table."""

    test_rows: int = Field(48, ge=2)
    """The span of the test window."""
    directions: PositiveInt = 1
    """Directions taken from each window. An asset with fewer than twice as many sensors gets no `vmf` score."""
    measure: Literal["nearest", "mean"] = "nearest"
    """`nearest` is 1 − σ_max(UᵀUₜ), which is 0 if the windows share a direction; `mean` counts every direction."""


class MonitorSettings(Section):
    """The `[monitor]` table. Each key can be overridden for the assets that match a pattern."""

    model_config = ConfigDict(ser_json_inf_nan="strings")

    warmup: Annotated[int, Field(ge=FEWEST_WARMUP_ROWS, le=MOST_WARMUP_ROWS)] | str = 1000
    """What a new asset learns from before it is watched: a number of rows, or a duration such as `"60d"`."""
    false_alarms_per_month: PositiveFloat = 1.0
    """The budget that sets the limits, for one asset over 30 days."""
    limit_factor: PositiveFloat = 1.0
    """Multiplies every limit. A backtest with labels suggests a value."""
    raise_after: PositiveInt = 3
    """Rows in a row over the limit that raise the alarm. One row at four times the limit raises it at once."""
    clear_after: PositiveInt = 5
    """Rows in a row under `clear_below` that clear it."""
    clear_below: float = Field(0.7, gt=0, le=1)
    """The lower edge of the deadband, as a share of the limit."""
    no_data_s: PositiveFloat | None = None
    """Silence that raises the no-data alarm. If unset: ten sampling periods or three windows, and 30 s at least."""
    reorder_s: float = Field(60.0, ge=0, le=3600)
    """The longest that a live row waits for earlier ones. Rows wait only as long as their asset's have needed to."""
    off_when: str | None = None
    """While this holds, the asset is off and is neither scored nor learnt, as in `speed < 5 or state == "STOPPED"`."""
    settle_s: float = Field(60.0, ge=0, le=1e7)
    """How long after `off_when` has ceased to hold the asset is watched again."""
    inputs: tuple[str, ...] = ()
    """Sensors that explain the others, such as the wind, by name or pattern. They are never blamed for an anomaly."""
    angles: tuple[str, ...] = ()
    """Sensors in degrees, where 359 lies beside 0, by name or pattern."""
    states: tuple[str, ...] = ()
    """Sensors that tell the operating state, such as `RUNNING`, by name or pattern. Each state has its own normal."""
    relations: bool = True
    """Whether the learner `relations` joins the others. It knows bent relations, and remembers the asset's life."""
    calendar: bool = True
    """Whether a sensor that follows the time of day or the day of the week is held against what is usual then."""
    duty: bool = True
    """Whether a sensor that switches between levels is watched for how long it stays, and how often it switches."""
    extremes: bool = True
    """Whether the only sensor of an asset is watched for going further, or staying out longer, than it ever has."""
    timezone: ZoneName | None = None
    """The zone of the calendar, holidays and shutdowns: `Europe/Berlin`, `+02:00`. If unset: `recording.timezone`."""
    holidays: tuple[StretchText, ...] = ()
    """Days on which nothing is due and no habit is learnt, such as `2026-12-25` or `"2026-08-03 to 2026-08-14"`."""
    shutdowns: tuple[StretchText, ...] = ()
    """Days or times at which the asset counts as off, such as `"2026-08-03 06:00 to 2026-08-05 18:00"`."""
    learn_new_conditions: bool = True
    """Whether unfamiliar conditions are learnt without a call while the relations hold. Needs `relations`."""
    limits_from_history: bool = True
    """Whether limits rise to cover the upsets that are ordinary on this asset."""
    learn_routines: bool = True
    """Whether a brief episode that keeps a schedule, such as a daily defrost, stops calling."""
    learn_bursts: bool = True
    """Whether a sensor that mostly rests at one value, such as a rain gauge, may burst as it has before."""
    hand_over_s: PositiveFloat = 259_200.0
    """How long an anomaly stands steady before it becomes a lasting notice. `inf` is never. Needs `relations`."""
    report_wear: bool = True
    """Whether a slow departure from the commissioned relations raises a notice. Needs `relations`."""
    frozen: bool = False
    """Whether the model stays as it is, and learns nothing from the rows that it watches."""
    sensors: dict[str, SensorSettings] = {}  # noqa: RUF012 - pydantic copies defaults
    """Each sensor's description, unit and plain limits, by its name or a pattern."""
    patterns: str | None = None
    """A file from `stream-ad patterns`. It watches a new asset after 10 rows, and then stays as the learner `fleet`."""
    learners: tuple[str, ...] = Field(("t2", "rcae", "vmf"), min_length=1)
    """The learners that score the asset. A plug-in is named by its entry point, or as `FILE.py:NAME`."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Seeds the autoencoder's first weights and mini-batches."""
    t2: HotellingSettings = HotellingSettings()
    rcae: AutoencoderSettings = AutoencoderSettings()
    vmf: DirectionalSettings = DirectionalSettings()

    def __hash__(self) -> int:
        return hash(self.model_dump_json())  # pydantic cannot hash the table of sensors

    @property
    def warmup_ms(self) -> int | None:
        """How long the warm-up lasts, if it is a duration."""
        return parse_duration(self.warmup) if isinstance(self.warmup, str) else None

    @property
    def warmup_in_words(self) -> str:
        return self.warmup if isinstance(self.warmup, str) else f"{self.warmup:,} rows"

    def warmup_rows(self, period_ms: float) -> int:
        """How many rows the warm-up has, if one comes every so often."""
        if isinstance(self.warmup, int):
            return self.warmup
        rows = round(parse_duration(self.warmup) / max(period_ms, 1))
        return min(max(rows, FEWEST_WARMUP_ROWS), MOST_WARMUP_ROWS)

    def sensor(self, name: str) -> SensorSettings:
        """All that `sensors` says of one sensor."""
        patterns = [key for key in self.sensors if "*" in key or "?" in key or "[" in key]  # few, of a long tag list
        tables = [self.sensors[pattern] for pattern in patterns if fnmatchcase(name, pattern)]
        if name in self.sensors:
            tables.append(self.sensors[name])
        described = UNDESCRIBED
        for table in tables:
            described = described.model_copy(update=table.model_dump(exclude_none=True))
        return described

    @field_validator("warmup", mode="before")
    @classmethod
    def _rows_or_duration(cls, given: object) -> object:
        """Checked here, since pydantic would complain once for rows and once for a duration."""
        if isinstance(given, str) and not given.strip().lstrip("+-").isdecimal():
            try:
                duration_ms = parse_duration(given)
            except (StreamAdError, OverflowError) as error:
                raise ValueError("write a number of rows, or a duration such as 12h or 60d") from error
            if not 0 < duration_ms <= LONGEST_WARMUP_MS:
                raise ValueError("a warm-up must last some time, and ten years at most")
            return given.strip()
        _WARMUP_ROWS.validate_python(given)
        return int(given) if isinstance(given, str) else given

    @field_validator("raise_after", "clear_after")
    @classmethod
    def _countable(cls, rows: int) -> int:
        if rows >= 2**60:
            raise ValueError("that is more rows than can be counted")
        return rows

    @field_validator("off_when")
    @classmethod
    def _valid_condition(cls, text: str | None) -> str | None:
        if text:
            Condition.parse(text)
        return text or None
