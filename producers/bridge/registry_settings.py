"""Where the bridge finds its schema registry."""

from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import SecretStr, field_validator, model_validator

from stream_ad.settings.section import Section


class RegistrySettings(Section):
    """A schema registry with Confluent's REST API."""

    url: str | None = None
    """Its address, or several with commas. If unset, Avro records are left out, with a warning."""
    username: str = ""
    """The user, or the API key, for HTTP's basic login."""
    password: SecretStr = SecretStr("")
    """The user's password, from `STREAM_AD_PRODUCERS__KAFKA__REGISTRY__PASSWORD`."""
    ca_file: Path | None = None
    """The authority that signed the registry's certificate; the system's authorities if unset."""
    cert_file: Path | None = None
    """A PEM file with this client's certificate and key, for a registry that asks for one."""

    @model_validator(mode="before")
    @classmethod
    def _is_a_table(cls, given: Any) -> Any:
        if isinstance(given, str):
            raise ValueError("give its address as registry.url")
        return given

    @field_validator("url")
    @classmethod
    def _valid_addresses(cls, urls: str | None) -> str | None:
        for url in urls.split(",") if urls else ():
            if "@" in url:
                raise ValueError("give the login as registry.username and registry.password, not in the address")
            parts = urlsplit(url.strip())
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query:
                raise ValueError("expected an address such as http://registry:8081")
        return urls

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.password.get_secret_value() and not self.username:
            raise ValueError("a password needs a username")
        if (self.ca_file or self.cert_file) and "https://" not in (self.url or ""):
            raise ValueError("ca_file and cert_file need a url that begins with https://")
        return self
