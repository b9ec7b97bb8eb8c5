"""Posting JSON to an address that may itself be a secret."""

import logging
from collections.abc import Mapping
from urllib.parse import urlsplit

import urllib3
from prometheus_client import Counter
from pydantic import SecretStr

from stream_ad.errors import TryLater
from stream_ad.http import retry_after_s, root_cause, tls_context
from stream_ad.settings.notifier import NotifierSettings

log = logging.getLogger(__name__)

_NEVER_VALID = (400, 413, 422)  # about the body; a 401 or a 404 is about the settings, and can be put right
_LONGEST_REPLY = 65_536
_ALERTS_PATH = "/api/v2/alerts"

_POSTS = Counter("stream_ad_notifier_posts", "Requests to the webhook, by outcome", ["outcome"])


class Webhook:
    """One receiver of the notifier's. Messages name only its host, since the rest of the URL may hold a token."""

    def __init__(self, url: SecretStr, settings: NotifierSettings) -> None:
        address = urlsplit(url.get_secret_value())
        if settings.format == "alertmanager":
            address = address._replace(path=address.path.rstrip("/").removesuffix(_ALERTS_PATH) + _ALERTS_PATH)
        self.host = address.netloc
        self._url = address.geturl()
        self._name = f"the webhook at {address.netloc}"
        self._headers = {"Content-Type": "application/json", "User-Agent": "stream-ad"}
        if settings.authorization:
            self._headers["Authorization"] = settings.authorization.get_secret_value()
        context = tls_context(settings.ca_file, "notifier.ca_file")
        self._pool = urllib3.PoolManager(retries=False, timeout=settings.timeout_s, ssl_context=context)

    def post(self, body: str, what: str, headers: Mapping[str, str] = {}) -> None:
        """Post once, and raise `TryLater` if that failed but may work later.

        A body that the receiver will never take is dropped, and the log names it as `what`.
        """
        try:
            reply = self._pool.request(
                "POST", self._url, body=body.encode(), headers={**self._headers, **headers}, preload_content=False
            )
            reply.read(_LONGEST_REPLY)
            reply.close()
            reply.release_conn()
        except urllib3.exceptions.HTTPError as error:
            _POSTS.labels("failed").inc()
            raise TryLater(f"cannot reach {self._name}: {root_cause(error)}") from None
        if reply.status < 300:
            _POSTS.labels("delivered").inc()
        elif reply.status in _NEVER_VALID:
            _POSTS.labels("dropped").inc()
            log.error("%s answered %d, so %s is dropped; check notifier.format", self._name, reply.status, what)
        else:
            _POSTS.labels("failed").inc()
            message = f"{self._name} answered {reply.status}{_advice(reply.status)}"
            raise TryLater(message, retry_after_s(reply.headers))

    def close(self) -> None:
        self._pool.clear()


def _advice(status: int) -> str:
    """The setting to check after this answer, if one may be at fault."""
    if status in (401, 403):
        return "; check notifier.authorization"
    if status < 408:
        return "; check notifier.url"
    return ""
