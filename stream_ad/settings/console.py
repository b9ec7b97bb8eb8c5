"""Settings of the operator's console."""

from pathlib import Path
from typing import Literal

from pydantic import Field, IPvAnyNetwork, PositiveFloat

from stream_ad.settings.section import Section

Role = Literal["viewer", "operator", "engineer"]


class UserSettings(Section):
    """A `[console.users.NAME]` table, as `stream-ad console user NAME` prints it."""

    role: Role = "viewer"
    """A viewer only looks; an operator also acts on alarms and cases; an engineer also changes models and settings."""
    password_hash: str | None = Field(None, pattern=r"^scrypt1\$[0-9a-f]{32}\$[0-9a-f]{64}$", repr=False)
    """Unset for a user who comes through a trusted proxy."""


class ConsoleSettings(Section):
    """The `[console]` table."""

    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs `users` or `trusted_proxies`."""
    port: int = Field(8050, ge=0, le=65535)
    """The port to listen on; 0 takes a free one."""
    host_names: tuple[str, ...] = ()
    """The names by which browsers reach the console, besides `localhost` and IP addresses."""
    cert_file: Path | None = None
    """A PEM file with a certificate chain and its private key. With it the console serves HTTPS."""
    users: dict[str, UserSettings] = {}  # noqa: RUF012 - pydantic copies defaults
    """Who may sign in."""
    role_without_login: Role = "operator"
    """What anybody may do on a console that has no users and no proxy."""
    trusted_proxies: tuple[IPvAnyNetwork, ...] = ()
    """Addresses of proxies that sign users in. Their users are viewers, unless `users` gives them another role."""
    proxy_user_header: str = "X-Forwarded-User"
    """The header in which a trusted proxy names the user."""
    stale_after_s: PositiveFloat = 10
    """A scorer that is silent or behind for longer marks every page as not live."""
