"""Settings of the broker, the scorer and the metrics server."""

import re
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator, model_validator

from stream_ad.settings.section import Section

_LOOPBACK = ("127.0.0.1", "::1", "localhost")


class KafkaSettings(Section):
    """The `[kafka]` table."""

    brokers: str = "127.0.0.1:9092"
    """HOST:PORT of the brokers, separated by commas."""
    prefix: str = Field("stream-ad", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    """Starts the name of every topic and consumer group, so that installations can share a cluster."""
    partitions: PositiveInt = 8
    """Partitions of each topic when it is created, which is the most scorers that can share the work."""
    session_timeout_s: float = Field(10, ge=1)
    """How long a service may be silent before its partitions go to another. A transaction may last as long."""
    client: Literal["kafka-python", "librdkafka"] = "kafka-python"
    """The library that sends and reads records. librdkafka takes less CPU, and needs the extra of that name."""
    tls: bool = False
    """Encrypt connections, and verify the brokers' certificates and names."""
    ca_file: Path | None = None
    """The authority that signed the brokers' certificates; the system's authorities if unset."""
    cert_file: Path | None = None
    """A PEM file with this client's certificate and key, for brokers that ask for one."""
    sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] | None = None
    """The mechanism with which to log in."""
    username: str = ""
    """The user for `sasl`; with `token_url`, the client's id."""
    password: SecretStr | None = None
    """The password for `sasl`; with `token_url`, the client's secret. Give it as STREAM_AD_KAFKA__PASSWORD."""
    token_url: str | None = None
    """For OAUTHBEARER: the identity provider's token endpoint, which is asked with client credentials."""
    token_scope: str = ""
    """The scope to ask `token_url` for."""
    token_file: Path | None = None
    """For OAUTHBEARER, instead: a file that holds the token, and that something else keeps fresh."""
    token_provider: str | None = None
    """For OAUTHBEARER, instead: `FILE.py:NAME` or `MODULE:NAME` of a function that returns a token."""
    sasl_extensions: dict[str, str] = Field(default_factory=dict)
    """Names and values that are sent with each token, such as `logicalCluster`."""

    @property
    def protocol(self) -> str:
        """The `security.protocol` of Kafka's clients."""
        return ("SASL_" if self.sasl else "") + ("SSL" if self.tls else "PLAINTEXT")

    @field_validator("brokers")
    @classmethod
    def _valid_addresses(cls, brokers: str) -> str:
        addresses = [address.strip() for address in brokers.split(",")]
        for address in addresses:
            match = re.fullmatch(r"([\w.-]+|\[[0-9A-Fa-f:.]+\]):(\d+)", address)
            if not match or not 0 < int(match[2]) < 65_536:
                raise ValueError("expected HOST:PORT, or several separated by commas, as in 127.0.0.1:9092")
        return ",".join(addresses)

    @field_validator("token_url")
    @classmethod
    def _keeps_the_secret(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            is_private = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)
            if not (is_private and parts.hostname) or "@" in parts.netloc:
                raise ValueError("expected https://HOST/PATH with no login in it; http will do only on loopback")
        return url

    @field_validator("sasl_extensions")
    @classmethod
    def _valid_extensions(cls, extensions: dict[str, str]) -> dict[str, str]:
        for name, value in extensions.items():
            if name == "auth" or not (re.fullmatch(r"[A-Za-z]+", name) and re.fullmatch(r"[ -~]+", value)):
                raise ValueError("each needs a name of letters other than auth, and a value of printable ASCII")
        return extensions

    @model_validator(mode="after")
    def _tokens_have_one_source(self) -> Self:
        sources = [source for source in (self.token_url, self.token_file, self.token_provider) if source]
        if self.sasl == "OAUTHBEARER" and len(sources) != 1:
            raise ValueError("OAUTHBEARER needs exactly one of token_url, token_file and token_provider")
        if self.sasl != "OAUTHBEARER" and (sources or self.sasl_extensions):
            raise ValueError('tokens and sasl_extensions need sasl = "OAUTHBEARER"')
        if self.token_scope and not self.token_url:
            raise ValueError("token_scope needs token_url")
        return self

    @model_validator(mode="after")
    def _login_and_tls_are_complete(self) -> Self:
        needs_password = self.sasl and not (self.token_file or self.token_provider)
        if needs_password and not (self.username and self.password):
            raise ValueError("sasl needs a username, and a password in STREAM_AD_KAFKA__PASSWORD")
        if self.username and not self.sasl:
            raise ValueError("a username needs sasl, the mechanism with which to log in")
        if (self.ca_file or self.cert_file) and not self.tls:
            raise ValueError("ca_file and cert_file need tls = true")
        return self


class ScorerSettings(Section):
    """The `[scorer]` table."""

    command_secret: SecretStr | None = Field(None, min_length=16)
    """Signs operators' commands; the console and every scorer need the same one, of 16 characters or more. Give it as
    STREAM_AD_SCORER__COMMAND_SECRET. Without it, commands are refused."""
    snapshot_s: PositiveFloat = Field(300, le=86_400)
    """Time between the snapshots of a partition, which is the most that a new owner must read again."""
    tick_s: PositiveFloat = Field(2, le=60)
    """Time between ticks, which bring no-data alarms and the ends of shelves, and between heartbeats."""


class MetricsSettings(Section):
    """The `[metrics]` table: where `stream-ad run` serves /metrics, /healthz and /readyz."""

    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int | None = Field(None, gt=0, lt=65_536)
    """If unset, nothing is served."""
