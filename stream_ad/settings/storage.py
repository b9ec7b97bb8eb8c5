"""Settings of InfluxDB, and of the writer that fills it."""

from pathlib import Path
from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, SecretStr, field_validator, model_validator

from stream_ad.settings.section import Section
from stream_ad.settings.web import check_address, header_secret


class InfluxSettings(Section):
    """The `[influx]` table. With a token or a bucket it means InfluxDB 2.x or 3; with neither, 1.x."""

    url: str = "http://127.0.0.1:8086"
    """The address of InfluxDB."""
    database: str = Field("stream_ad", min_length=1)
    """The database, which is created if absent."""
    username: str | None = None
    """1.x: the user."""
    password: SecretStr = SecretStr("")
    """1.x: the user's password, from `STREAM_AD_INFLUX__PASSWORD`."""
    bucket: str | None = None
    """2.x and 3: the bucket, which is created if absent. If unset, it is named as `database`."""
    org: str | None = None
    """2.x: the organisation that owns the bucket."""
    token: SecretStr | None = None
    """2.x and 3: the API token, from `STREAM_AD_INFLUX__TOKEN`."""
    read_token: SecretStr | None = None
    """2.x and 3: the token for queries, from `STREAM_AD_INFLUX__READ_TOKEN`. If unset, `token` must read too."""
    ca_file: Path | None = None
    """Certificates to trust for an https address, in place of the system's."""
    timeout_s: PositiveFloat = 10
    """How long to wait for an answer."""

    @field_validator("url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        check_address(url, "http://127.0.0.1:8086")
        if "?" in url:
            raise ValueError("the address takes no query; use the settings database, username and password")
        return url.rstrip("/")

    @field_validator("token", "read_token")
    @classmethod
    def _sendable(cls, token: SecretStr | None) -> SecretStr | None:
        return header_secret(token)

    @model_validator(mode="after")
    def _one_login(self) -> Self:
        if (self.token or self.read_token) and self.username:
            raise ValueError("give a token (InfluxDB 2.x and 3) or a username (1.x), not both")
        if self.password and not (self.username or self.token or self.read_token):
            raise ValueError("a password needs a username")
        return self


class WriterSettings(Section):
    """The `[writer]` table. Intervals are in the readings' own time, and 0 keeps every row."""

    score_interval_s: NonNegativeFloat = 0
    """Thins scores: each interval's worst is kept, with every row in alarm and every change of status."""
    sensor_interval_s: NonNegativeFloat = 30
    """Away from alarms, sensors' values are stored once in this interval."""
    around_alarm_s: NonNegativeFloat = 300
    """Sensors' values are stored at full rate for this long before and after an alarm."""
