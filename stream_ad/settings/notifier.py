"""Settings of the notifier."""

from pathlib import Path
from typing import Literal, Self

from pydantic import NonNegativeFloat, PositiveFloat, SecretStr, field_validator, model_validator

from stream_ad.settings.section import Section
from stream_ad.settings.web import check_address, header_secret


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
    replicas: tuple[SecretStr, ...] = ()
    """The addresses of Alertmanager's other replicas, besides `url`. Each is sent every alert."""

    @property
    def addresses(self) -> list[SecretStr]:
        """`url` and the replicas, each once."""
        return list(dict.fromkeys([self.url, *self.replicas])) if self.url else []

    @field_validator("url")
    @classmethod
    def _web_address(cls, url: SecretStr | None) -> SecretStr | None:
        if url:
            check_address(url.get_secret_value(), "http://127.0.0.1:9093")
        return url or None

    @field_validator("replicas")
    @classmethod
    def _web_addresses(cls, replicas: tuple[SecretStr, ...]) -> tuple[SecretStr, ...]:
        for replica in replicas:
            check_address(replica.get_secret_value(), "http://127.0.0.1:9093")
        return replicas

    @model_validator(mode="after")
    def _replicas_of_alertmanager(self) -> Self:
        if self.replicas and (self.url is None or self.format != "alertmanager"):
            raise ValueError('replicas needs url as the first of them, and format = "alertmanager"')
        return self

    @field_validator("authorization")
    @classmethod
    def _sendable(cls, secret: SecretStr | None) -> SecretStr | None:
        return header_secret(secret)
