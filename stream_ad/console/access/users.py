"""Who is asking: nobody in particular on loopback, a user with a session, or the user that a trusted proxy names."""

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from ipaddress import ip_address
from typing import Literal, NamedTuple

from fastapi import HTTPException, Request
from pydantic import BaseModel

from stream_ad.console.passwords import password_matches
from stream_ad.errors import StreamAdError
from stream_ad.settings.console import ConsoleSettings, Role, UserSettings

IDLE_SESSION_S = 12 * 3600  # an open page keeps its session alive
SESSIONS_PER_USER = 100
FAILURES_ALLOWED = 5  # for one name from one address, before a pause
PAUSE_S = 60
_FAILURES_KEPT = 10_000


class User(BaseModel):
    """Who sent a request, and how the console knows."""

    name: str
    role: Role
    through: Literal["loopback", "password", "proxy"]

    def journal_name(self, given: str) -> str:
        """Whose name goes into the journal. One that was typed counts only where there is no login."""
        return (given.strip() if self.through == "loopback" else "") or self.name


class _LoginSession(NamedTuple):
    user: str
    last_used_s: float


class _WrongPasswords(NamedTuple):
    """The wrong passwords in a row that one address has given for one name."""

    attempts: int = 0
    last_s: float = 0


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def require_login_beyond_loopback(settings: ConsoleSettings) -> None:
    """Refuse settings under which other machines could act with no login.

    A host name counts as leaving loopback, since it means that a proxy passes other machines' requests on.
    """
    leaves_loopback = settings.host_names or not is_loopback(settings.host)
    if leaves_loopback and not _has_login(settings):
        raise StreamAdError(
            f"anyone who reaches {', '.join(settings.host_names) or settings.host} could silence alarms: "
            "add users with `stream-ad console user NAME`, or set console.trusted_proxies"
        )


def _has_login(settings: ConsoleSettings) -> bool:
    return bool(settings.users or settings.trusted_proxies)


class Authenticator:
    """Knows the users and their sessions. Sessions live in memory, so a restart signs everybody out."""

    def __init__(self, settings: ConsoleSettings, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings = settings
        self._clock = clock
        self._sessions: dict[str, _LoginSession] = {}  # by token
        self._failures: OrderedDict[tuple[str, str], _WrongPasswords] = OrderedDict()  # by name and address
        self._hashing = threading.Lock()

    def identify(self, request: Request) -> User:
        """The user who sent a request, whose session this keeps alive. It raises a 401 if nobody is signed in."""
        if not _has_login(self._settings):
            role = self._settings.role_without_login
            return User(name=role, role=role, through="loopback")
        if self._from_proxy(request) and (name := request.headers.get(self._settings.proxy_user_header)):
            role = self._settings.users.get(name, UserSettings()).role
            return User(name=name[:200], role=role, through="proxy")
        token = request.cookies.get(cookie_name(request), "")
        session = self._sessions.get(token)
        if session is None or self._clock() - session.last_used_s > IDLE_SESSION_S:
            raise HTTPException(401, "Sign in first.")
        self._sessions[token] = _LoginSession(session.user, self._clock())
        return User(name=session.user, role=self._settings.users[session.user].role, through="password")

    def sign_in(self, name: str, password: str, address: str) -> str:
        """Start a session and return its token. One password is hashed at a time, which bounds memory and guessing."""
        if not self._hashing.acquire(timeout=1):
            raise HTTPException(429, "Others are signing in. Try again.")
        try:
            self._check_password(name, password, address)
            self._make_room_for_session(name)
            token = secrets.token_urlsafe(32)
            self._sessions[token] = _LoginSession(name, self._clock())
            return token
        finally:
            self._hashing.release()

    def sign_out(self, token: str) -> None:
        self._sessions.pop(token, None)

    def _make_room_for_session(self, name: str) -> None:
        """If a user has the most sessions that one may have, end the one that has been idle longest."""
        sessions = self._sessions.copy()  # other threads change it
        own = [(session.last_used_s, token) for token, session in sessions.items() if session.user == name]
        if len(own) >= SESSIONS_PER_USER:
            _, idlest_token = min(own)
            self.sign_out(idlest_token)

    def _check_password(self, name: str, password: str, address: str) -> None:
        """Raise a 401 for a wrong password, and a 429 without looking at it during the pause after too many."""
        wrong = self._failures.get((name, address), _WrongPasswords())
        if wrong.attempts >= FAILURES_ALLOWED and self._clock() - wrong.last_s < PAUSE_S:
            raise HTTPException(429, "Too many wrong passwords. Wait a minute.")
        self._failures.pop((name, address), None)
        stored_hash = self._settings.users.get(name, UserSettings()).password_hash
        if not password_matches(password, stored_hash):
            self._failures[name, address] = _WrongPasswords(wrong.attempts + 1, self._clock())
            if len(self._failures) > _FAILURES_KEPT:
                self._failures.popitem(last=False)
            raise HTTPException(401, "The name or the password is wrong.")

    def _from_proxy(self, request: Request) -> bool:
        proxies = self._settings.trusted_proxies
        return any(request.client and ip_address(request.client.host) in network for network in proxies)


def cookie_name(request: Request) -> str:
    """The name of the session's cookie. Browsers share cookies between a host's ports, so it holds the port."""
    return f"stream_ad_session_{request.url.port or 0}"
