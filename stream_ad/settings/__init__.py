"""Every setting, from flags, the environment and a TOML file, in that order of precedence."""

import difflib
import os
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from stream_ad.errors import StreamAdError
from stream_ad.settings.aligner import AlignerSettings
from stream_ad.settings.console import ConsoleSettings
from stream_ad.settings.limits import LimitSettings
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.notifier import NotifierSettings
from stream_ad.settings.plant import PlantSettings
from stream_ad.settings.recording import RecordingSettings
from stream_ad.settings.section import Section
from stream_ad.settings.service import KafkaSettings, MetricsSettings, ScorerSettings
from stream_ad.settings.standalone import StandaloneSettings
from stream_ad.settings.storage import InfluxSettings, WriterSettings
from stream_ad.settings.vibration import VibrationSettings


class Settings(Section):
    """`Settings()` holds the defaults; `Settings.load` reads a file and the environment."""

    version: Literal[1] = 1
    """The version of the configuration format."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where the learners run; `auto` takes a CUDA card if there is one."""
    monitor: MonitorSettings = MonitorSettings()
    assets: dict[str, dict[str, Any]] = {}  # noqa: RUF012 - pydantic copies defaults
    """Overrides of `monitor` by a pattern of asset names, such as `[assets."pump-*"]`. The last match wins."""
    plant: PlantSettings = PlantSettings()
    limits: LimitSettings = LimitSettings()
    recording: RecordingSettings = RecordingSettings()
    aligner: AlignerSettings = AlignerSettings()
    vibration: VibrationSettings = VibrationSettings()
    producers: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    """The settings of each producer, such as `[producers.mqtt]`."""
    kafka: KafkaSettings = KafkaSettings()
    scorer: ScorerSettings = ScorerSettings()
    metrics: MetricsSettings = MetricsSettings()
    influx: InfluxSettings = InfluxSettings()
    writer: WriterSettings = WriterSettings()
    notifier: NotifierSettings = NotifierSettings()
    console: ConsoleSettings = ConsoleSettings()
    standalone: StandaloneSettings = StandaloneSettings()

    @classmethod
    def load(cls, config: Path | str | None = None, **flags: Any) -> Self:
        """Read `config`, then variables such as `STREAM_AD_MONITOR__WARMUP`, then `flags`.

        Flags are nested as the file is, as in `monitor={"warmup": 400}`; those that are `None` are skipped.
        """
        try:
            stored = tomllib.loads(Path(config).read_text(encoding="utf-8-sig")) if config else {}
        except (OSError, ValueError) as error:
            raise StreamAdError(f"cannot read the configuration {config}: {error}") from error
        _refuse_mistyped_variables()
        try:
            environment = EnvSettingsSource(_EnvironmentSettings)()
            return cls.model_validate(merged(stored, environment, flags))
        except SettingsError as error:
            raise StreamAdError(f"bad setting in the environment: {error}") from error
        except ValidationError as error:
            raise StreamAdError(f"bad setting: {describe_validation_error(error)}") from error

    def for_asset(self, asset: str) -> MonitorSettings:
        """The `monitor` table with every matching override applied, and the recordings' time zone if it names none."""
        overrides = [override for pattern, override in self.assets.items() if fnmatchcase(asset, pattern)]
        settings = self._overridden(*overrides) if overrides else self.monitor
        if settings.timezone is None and self.recording.timezone != "UTC":
            return settings.model_copy(update={"timezone": self.recording.timezone})
        return settings

    def _overridden(self, *overrides: dict[str, Any]) -> MonitorSettings:
        return MonitorSettings.model_validate(merged(self.monitor.model_dump(), *overrides))

    @model_validator(mode="after")
    def _valid_overrides(self) -> Self:
        for pattern, override in self.assets.items():
            try:
                self._overridden(override)
            except ValidationError as error:
                raise ValueError(f'assets."{pattern}": {describe_validation_error(error)}') from error
        return self


class _EnvironmentSettings(Settings, BaseSettings):
    """Tells pydantic-settings how the variables are named. It is never instantiated."""

    model_config = SettingsConfigDict(env_prefix="STREAM_AD_", env_nested_delimiter="__")


def _refuse_mistyped_variables() -> None:
    """Refuse a variable that was surely meant as a setting and would be ignored.

    Others that start with `STREAM_AD_` must pass, since Kubernetes sets such as `STREAM_AD_CONSOLE_PORT=tcp://…`.
    """
    for variable, value in os.environ.items():
        if not variable.upper().startswith("STREAM_AD_") or value.startswith("tcp://"):
            continue
        if meant := _variable_meant(variable):
            raise StreamAdError(f"unknown variable {variable}; did you mean {meant}?")


def _variable_meant(variable: str) -> str | None:
    """The right spelling of a variable that misspells its table, or has one underscore before a key and not two."""
    table, double_underscore, key = variable.lower().removeprefix("stream_ad_").partition("__")
    if not double_underscore:
        table, _, key = table.partition("_")
    close_tables = difflib.get_close_matches(table, Settings.model_fields, n=1)
    if not close_tables:
        return None
    meant_table = close_tables[0]
    keys = getattr(Settings.model_fields[meant_table].annotation, "model_fields", ())
    mistyped = meant_table != table if double_underscore else key in keys
    return f"STREAM_AD_{meant_table}__{key}".upper() if mistyped else None


def describe_validation_error(error: ValidationError) -> str:
    """One line that names each faulty field, and never repeats its value, which may be a secret."""
    problems = []
    for detail in error.errors():
        field = ".".join(map(str, detail["loc"]))
        problem = detail["msg"].removeprefix("Value error, ")
        if detail["type"] == "float_parsing":
            problem = "Input should be a valid number, such as 0.5 or 1200, with no comma and no unit"
        problems.append(f"{field}: {problem}" if field else problem)
    return "; ".join(problems)


def merged(base: dict[str, Any], *overrides: dict[str, Any]) -> dict[str, Any]:
    """`base` with each override laid over it in turn. Nested tables merge key by key, and `None` changes nothing."""
    result = dict(base)
    for override in overrides:
        for key, value in override.items():
            if isinstance(value, dict) and isinstance(result.setdefault(key, {}), dict):
                result[key] = merged(result[key], value)
            elif value is not None:
                result[key] = value
    return result
