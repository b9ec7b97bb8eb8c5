"""Settings of the notifier."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr, field_validator, model_validator

from stream_ad.settings.routes import RouteSettings, Words, check_name
from stream_ad.settings.section import Section
from stream_ad.settings.web import check_address, header_secret


class NotifierSettings(Section):
    """The `[notifier]` table."""

    url: SecretStr | None = None
    """The webhook, or Alertmanager's address. Logs show its host only."""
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
    branches: Words = ()
    """The branches of the plant whose alarms go to `url`. If empty, the whole plant."""
    recipients: dict[str, SecretStr] = {}  # noqa: RUF012 - pydantic copies defaults
    """Apprise addresses for e-mail, chat and push, by a name of your choice. Logs show only the name."""
    routes: dict[str, RouteSettings] = {}  # noqa: RUF012
    """Which alarms go to which of the recipients."""
    console_url: str | None = None
    """The console's address as recipients reach it. With it, each message links to its asset."""
    flood_messages: PositiveInt = 5
    """How many messages a recipient may get within `digest_s` before further alarms are gathered in digests."""
    digest_s: PositiveFloat = 300
    """The time from one digest to the next during a flood."""
    max_age_s: PositiveFloat = 86_400
    """Recipients are not told of an alarm whose readings were older than this when they were scored, as in a replay."""

    @property
    def is_set(self) -> bool:
        """Whether anybody is notified."""
        return bool(self.url or self.routes)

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

    @field_validator("recipients", "routes", mode="before")
    @classmethod
    def _plain_names(cls, table: Any) -> Any:
        for name in table if isinstance(table, dict) else ():
            check_name(name)
        return table

    @field_validator("console_url")
    @classmethod
    def _console_address(cls, url: str | None) -> str | None:
        """An address that was copied from the browser ends in a page, which is left off."""
        if not url:
            return None
        check_address(url, "https://monitor.plant.example")
        return url.partition("#")[0].rstrip("/")

    @field_validator("authorization")
    @classmethod
    def _sendable(cls, secret: SecretStr | None) -> SecretStr | None:
        return header_secret(secret)
