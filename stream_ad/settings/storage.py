"""Settings of where results go: InfluxDB, the writer that fills it, and the notifier."""

from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeFloat, PositiveFloat, SecretStr, field_validator, model_validator

from stream_ad.settings.section import Section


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
    ca_file: Path | None = None
    """Certificates to trust for an https address, in place of the system's."""
    timeout_s: PositiveFloat = 10
    """How long to wait for an answer."""

    @field_validator("url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        _check_address(url, "http://127.0.0.1:8086")
        if "?" in url:
            raise ValueError("the address takes no query; use the settings database, username and password")
        return url.rstrip("/")

    @field_validator("token")
    @classmethod
    def _sendable(cls, token: SecretStr | None) -> SecretStr | None:
        return _header_secret(token)

    @model_validator(mode="after")
    def _one_login(self) -> Self:
        if self.token and self.username:
            raise ValueError("give a token (InfluxDB 2.x and 3) or a username (1.x), not both")
        if self.password and not (self.username or self.token):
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


class NotifierSettings(Section):
    """The `[notifier]` table."""

    url: SecretStr | None = None
    """The webhook, or Alertmanager's address. If unset, nobody is notified. Logs show its host only."""
    format: Literal["plain", "alertmanager"] = "plain"
    """What is sent there."""
    authorization: SecretStr | None = None
    """The Authorization header, such as `Bearer abc`, from `STREAM_AD_NOTIFIER__AUTHORIZATION`."""
    ca_file: Path | None = None
    """Certificates to trust for an https address, in place of the system's."""
    timeout_s: PositiveFloat = 10
    """How long to wait for an answer."""
    gather_s: NonNegativeFloat = 15
    """How long a no-data alarm waits for others, so that a silent link is one notification."""

    @field_validator("url")
    @classmethod
    def _web_address(cls, url: SecretStr | None) -> SecretStr | None:
        if url:
            _check_address(url.get_secret_value(), "http://127.0.0.1:9093")
        return url or None

    @field_validator("authorization")
    @classmethod
    def _sendable(cls, secret: SecretStr | None) -> SecretStr | None:
        return _header_secret(secret)


def _check_address(url: str, example: str) -> None:
    """Refuse anything but a plain HTTP or HTTPS address. No message quotes it, since it may hold a secret."""
    authority = url.partition("//")[2].partition("/")[0]
    if "@" in authority:
        raise ValueError("the address may not hold a user or password; they have settings of their own")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:  # its message would quote part of the address
        valid = False
    if not valid or " " in url or not url.isprintable():
        raise ValueError(f"expected an address such as {example}")


def _header_secret(secret: SecretStr | None) -> SecretStr | None:
    """An HTTP library that meets a header it cannot send quotes it in its error, so refuse such a secret here."""
    text = secret.get_secret_value().strip() if secret else ""
    if not (text.isascii() and text.isprintable()):
        raise ValueError("expected one line of ASCII characters")
    return SecretStr(text) if text else None
