"""The bearer tokens with which clients log in by SASL OAUTHBEARER, whichever library sends them."""

import logging
import re
import ssl
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote_plus, urlencode

import urllib3
from pydantic import BaseModel, Field, SecretStr, ValidationError

from stream_ad import plug_ins
from stream_ad.broker.interface import BrokerError
from stream_ad.broker.kafka.cluster import one_line
from stream_ad.errors import StreamAdError
from stream_ad.settings.service import KafkaSettings

log = logging.getLogger(__name__)

_ANSWER_S = 5
_MOST_BYTES = 100_000
_UNSTATED_LIFE_S = 60  # a token that comes without its life is asked for again after half of this
_RETRY_S = 5  # between attempts, while the last token still holds
_TRY_LATER = (408, 429)
_TOKEN = re.compile(r"[A-Za-z0-9._~+/-]+=*")  # what SASL can carry


class Token(NamedTuple):
    """A token, and for how long it holds from when it was given."""

    text: str
    life_s: float = _UNSTATED_LIFE_S


class Tokens:
    """Keeps one token for all of a process's clients, and renews it halfway through its life."""

    def __init__(self, fetch: Callable[[], Token], clock: Callable[[], float] = time.time) -> None:
        self._fetch = fetch
        self._clock = clock
        self._lock = threading.Lock()
        self._text = ""
        self._renew_s = 0.0
        self._expires_s = 0.0

    def current(self) -> tuple[str, float]:
        """A token, and when it expires in seconds since 1970. It raises only if there is none that still holds."""
        with self._lock:
            if self._clock() >= self._renew_s:
                self._renew()
            return self._text, self._expires_s

    def _renew(self) -> None:
        asked_s = self._clock()
        try:
            token = self._fetch()
            if not _TOKEN.fullmatch(token.text):
                raise StreamAdError("the token for Kafka is empty, or has characters that no bearer token has")
        except StreamAdError as error:
            if self._clock() >= self._expires_s:
                raise
            log.warning("%s; the last token holds for now", error)
            self._renew_s = min(self._clock() + _RETRY_S, self._expires_s)
        else:
            self._text = token.text
            self._renew_s = asked_s + token.life_s / 2
            self._expires_s = asked_s + token.life_s


def tokens_for(settings: KafkaSettings) -> Tokens:
    """The tokens of this login. It fetches the first at once, so that a failure is told in plain words."""
    source: Callable[[], Token]
    if settings.token_provider:
        source = _Provider(settings.token_provider)
    elif settings.token_file:
        source = _TokenFile(settings.token_file)
    else:
        secret = settings.password or SecretStr("")
        source = _Endpoint(settings.token_url or "", settings.username, secret, settings.token_scope, settings.ca_file)
    tokens = _shared_tokens(source)
    tokens.current()
    return tokens


_shared_tokens = lru_cache(8)(Tokens)


class _TokenAnswer(BaseModel):
    """What we use of an identity provider's answer."""

    access_token: str
    expires_in: float = Field(_UNSTATED_LIFE_S, gt=0, allow_inf_nan=False)


@dataclass(frozen=True)
class _Endpoint:
    """An identity provider that gives tokens for a client's credentials, as OAuth 2 and OpenID Connect define it."""

    url: str
    client_id: str
    secret: SecretStr
    scope: str
    ca_file: Path | None

    def __call__(self) -> Token:
        try:
            status, body = self._post()
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise BrokerError(f"cannot get a token for Kafka from {self.url}: {one_line(error)}") from error
        if status >= 500 or status in _TRY_LATER:
            raise BrokerError(f"cannot get a token for Kafka from {self.url}: it answers {status}")
        if status != 200:
            code = re.search(rb'"error"\s*:\s*"(\w{1,50})"', body)  # the rest might repeat the secret
            reason = f"{status} {code[1].decode()}" if code else status
            raise StreamAdError(f"{self.url} refused {self.client_id!r} a token for Kafka: {reason}")
        try:
            answer = _TokenAnswer.model_validate_json(body)
        except ValidationError:
            raise StreamAdError(f"{self.url} answers, but not with a token; is kafka.token_url right?") from None
        return Token(answer.access_token, answer.expires_in)

    def _post(self) -> tuple[int, bytes]:
        """The status and the body of the answer. No redirect is followed, since it would take the secret along."""
        context = ssl.create_default_context()
        if self.ca_file:
            context.load_verify_locations(self.ca_file)
        login = f"{quote_plus(self.client_id)}:{quote_plus(self.secret.get_secret_value())}"
        headers = urllib3.make_headers(basic_auth=login) | {"Content-Type": "application/x-www-form-urlencoded"}
        form = {"grant_type": "client_credentials"} | ({"scope": self.scope} if self.scope else {})
        with urllib3.PoolManager(ssl_context=context, retries=False, timeout=_ANSWER_S) as pool:
            answer = pool.request("POST", self.url, body=urlencode(form), headers=headers, preload_content=False)
            with answer:
                return answer.status, answer.read(_MOST_BYTES)


@dataclass(frozen=True)
class _TokenFile:
    """A file that something else keeps fresh, as Kubernetes does a service account's token."""

    path: Path

    def __call__(self) -> Token:
        try:
            with self.path.open("rb") as file:
                return Token(file.read(_MOST_BYTES).decode("utf-8-sig", errors="replace").strip())
        except OSError as error:
            raise StreamAdError(f"cannot read kafka.token_file {self.path}: {error.strerror}") from error


@dataclass(frozen=True)
class _Provider:
    """The user's own function, as for Amazon MSK's IAM."""

    name: str

    def __call__(self) -> Token:
        function = _loaded(self.name)
        try:
            text = function()
        except Exception as error:  # the user's code may raise anything
            cause = one_line(f"{type(error).__name__}: {error}")
            raise BrokerError(f"kafka.token_provider {self.name} gave no token: {cause}") from error
        if not isinstance(text, str):
            raise StreamAdError(f"kafka.token_provider {self.name} must return text, not {type(text).__name__}")
        return Token(text)


_loaded = lru_cache(8)(plug_ins.load)
