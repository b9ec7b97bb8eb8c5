"""Requests to InfluxDB 1.x, 2.x and 3, and what each of their replies means."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from influxdb_client import InfluxDBClient
from influxdb_client.rest import ApiException
from pydantic import SecretStr
from urllib3.exceptions import HTTPError

from stream_ad.http import retry_after_s, root_cause, tls_context
from stream_ad.settings.storage import InfluxSettings
from stream_ad.storage.request_size import RequestSize
from stream_ad.storage.store import Rejection, StoreUnavailable

Series = dict[str, Any]  # of a query's answer: `columns`, `values` row by row, and `tags` if it is grouped by any

# A 400 can also come from a proxy, a wrong scheme or a missing parameter. Only these words blame the points.
_BAD_POINTS = re.compile(r"pars(e|ing)|line protocol|partial write|type conflict|column type|retention p", re.I)
_REST_WRITTEN = re.compile(r"partial write.*dropped=(\d+)", re.S)
_NO_DATABASE = re.compile(r"database not found|bucket .*not found", re.I)
_NOT_READABLE = re.compile(rf"{_NO_DATABASE.pattern}|default retention policy not set", re.I)
_BUCKET_ID = re.compile(r"[0-9a-f]{16}")
_TOO_MANY_FILES = re.compile(r"file limit", re.I)


class QueryTooLong(StoreUnavailable):
    """InfluxDB 3 Core has refused a query for the number of files that it touches. A shorter period touches fewer."""


@dataclass(frozen=True)
class _InfluxReply:
    """The server's answer to one request, whatever its status."""

    status: int
    body: dict[str, Any]  # empty unless it is a JSON object
    text: str  # the body if it is plain text, as some errors of InfluxDB 3 are; else the status in words
    retry_after_s: float = 0

    @property
    def ok(self) -> bool:
        """Whether InfluxDB did it. A page in place of JSON comes from something else, such as a proxy's login."""
        return self.status == 204 or (self.status < 300 and bool(self.body))

    @property
    def error(self) -> str:
        return str(self.body.get("error") or self.body.get("message") or "")

    @property
    def words(self) -> str:
        return self.error or self.text


class InfluxServer:
    """Writes lines to one database or bucket, and queries it.

    Any failure that is not the fault of particular points raises `StoreUnavailable`, so that the caller keeps them.
    """

    def __init__(self, settings: InfluxSettings) -> None:
        self._settings = settings
        self._by_bucket = bool(settings.token or settings.bucket)
        self._name = settings.bucket or settings.database
        self._client = _client(settings, settings.token)
        self._reading_client = _client(settings, settings.read_token) if settings.read_token else self._client
        self._request_size = RequestSize()

    def prepare(self) -> str:
        """Prove the address and the right to write by writing no points, and say so in one line."""
        reply = self._post_lines(b"")
        refused_as_empty = reply.status == 400 and re.search("empty|requires points", reply.words)
        if not (reply.ok or refused_as_empty):
            raise self._unavailable(reply, "a write")
        return f"InfluxDB at {self._settings.url} takes writes to {self._name}"

    def write(self, lines: Iterable[str]) -> list[Rejection]:
        """Store lines of the write protocol, in requests of bounded size, and return what was refused for good."""
        rejections = []
        for request in self._request_size.split(lines):
            rejections += self._write_request(request)
        return rejections

    def query(self, statement: str) -> list[Series]:
        """The series that one InfluxQL statement gives, with times in milliseconds.

        A database that is not found raises too: InfluxDB 2 says the same of one that the token may not read.
        """
        reply = self._ask(statement, db=self._name)
        database, _, policy = self._name.partition("/")
        if policy and _NOT_READABLE.search(reply.words):  # as InfluxDB 2 names what it has taken over from 1.x
            reply = self._ask(statement, db=database, rp=policy)
        if _TOO_MANY_FILES.search(reply.words):
            raise QueryTooLong(f"{self._answered(reply, 'a query')}; raise its --query-file-limit")
        if _NOT_READABLE.search(reply.words) or reply.status in (401, 403):
            problem = f"InfluxDB at {self._settings.url} does not let {self._name} be read ({self._said(reply)})"
            raise StoreUnavailable(f"{problem}; {self._how_to_read()}")
        if reply.error or not (reply.ok and "results" in reply.body):
            raise self._unavailable(reply, "a query")
        result: dict[str, Any] = next(iter(reply.body["results"]), {})
        return list(result.get("series", ()))

    def close(self) -> None:
        self._client.close()
        self._reading_client.close()

    def _ask(self, statement: str, **target: str) -> _InfluxReply:
        """The reply to a query. An error within a successful one is made the reply's own."""
        reply = self._request("GET", "/query", {**target, "q": statement, "epoch": "ms"}, client=self._reading_client)
        failed = [result for result in reply.body.get("results", ()) if "error" in result]
        return _InfluxReply(reply.status, failed[0], text="") if failed else reply

    def _how_to_read(self) -> str:
        """The remedy for a database that is not found or not open to queries, by the likeliest cause."""
        settings = self._settings
        if settings.username:
            return (
                "check influx.username and influx.password, that this user may read it, and that a writer has started"
            )
        if not (settings.token or settings.read_token):
            return "check influx.database, whether the server wants a login or a token, and that a writer has started"
        if _BUCKET_ID.fullmatch(self._name):
            return "give influx.bucket the bucket's name, since a query cannot use its id"
        remedy = "set STREAM_AD_INFLUX__READ_TOKEN to a token of the bucket's organisation that may read it"
        if "/" in self._name:
            return f"{remedy}, and make the bucket its database's default with `influx v1 dbrp create --default`"
        return f"{remedy}. If the token may, check influx.bucket, and that a writer has started"

    def _write_request(self, lines: Sequence[bytes]) -> list[Rejection]:
        """Send lines in one request. If that is refused whole, halve it until the lines to blame are alone."""
        body = b"\n".join(lines)
        try:
            reply = self._post_lines(body)
        except StoreUnavailable:
            self._request_size.note_failure(len(body))
            raise
        if reply.ok:
            return []
        blames_points = reply.status in (400, 422) and _BAD_POINTS.search(reply.error)
        too_large = reply.status == 413
        if not blames_points:
            self._request_size.note_failure(len(body))
        if not (blames_points or too_large):
            raise self._unavailable(reply, "a write")
        if partial_write := _REST_WRITTEN.search(reply.error):
            dropped = int(partial_write[1]) + reply.error.count("unable to parse")
            return [Rejection(dropped, self._summary(reply))]
        if len(lines) == 1:
            return [Rejection(1, self._summary(reply))]
        half = len(lines) // 2
        return self._write_request(lines[:half]) + self._write_request(lines[half:])

    def _post_lines(self, body: bytes) -> _InfluxReply:
        """Post to the write endpoint. If the database is absent, create it and post again."""
        if self._by_bucket:
            path = "/api/v2/write"
            target = {"bucket": self._name, "org": self._settings.org}
        else:
            path = "/write"
            target = {"db": self._name}
        reply = self._request("POST", path, target, body)
        if reply.status == 404 and _NO_DATABASE.search(reply.error):
            self._create_database()
            reply = self._request("POST", path, target, body)
        return reply

    def _create_database(self) -> None:
        """Create the database or bucket. InfluxDB 3 never needs this, since its first write creates it."""
        if self._by_bucket:
            reply = self._request("GET", "/api/v2/orgs", {"org": self._settings.org})
            if reply.ok and not reply.body.get("orgs"):
                raise StoreUnavailable(
                    f"InfluxDB at {self._settings.url} has no bucket {self._name}, and this token cannot create one; "
                    "check influx.bucket, or create it"
                )
            if reply.ok:
                bucket = {"orgID": reply.body["orgs"][0]["id"], "name": self._name, "retentionRules": []}
                reply = self._request("POST", "/api/v2/buckets", {}, bucket)
        else:
            reply = self._request("POST", "/query", {"q": f"CREATE DATABASE {quoted(self._name)}"}, b"")
        if not reply.ok and "already exists" not in reply.error:
            raise self._unavailable(reply, f"the creation of {self._name}")

    def _request(
        self,
        method: str,
        path: str,
        parameters: dict[str, Any],
        body: object = None,
        *,
        client: InfluxDBClient | None = None,
    ) -> _InfluxReply:
        """Make one request. This raises only if no answer came; an answer that is an error is returned."""
        try:
            response = (client or self._client).api_client.call_api(
                path,
                method,
                query_params=[(key, value) for key, value in parameters.items() if value is not None],
                header_params={"Content-Type": "text/plain; charset=utf-8"} if isinstance(body, bytes) else {},
                body=body,
                _preload_content=False,
                _return_http_data_only=True,
            )
            return _InfluxReply(response.status, _json_object(response.data), response.reason or "")
        except ApiException as error:
            if not error.status:  # the client's wrapping of a TLS failure
                raise self._unreachable(error.__context__ or error) from None
            is_plain_text = error.body and not error.body.lstrip().startswith((b"<", b"{"))
            text = error.body.decode(errors="replace") if is_plain_text else error.reason
            return _InfluxReply(error.status, _json_object(error.body), text or "", retry_after_s(error.headers))
        except HTTPError as error:
            raise self._unreachable(error) from None

    def _unreachable(self, error: BaseException) -> StoreUnavailable:
        return StoreUnavailable(f"cannot reach InfluxDB at {self._settings.url}: {root_cause(error)}")

    def _unavailable(self, reply: _InfluxReply, what: str) -> StoreUnavailable:
        """The error for an answer that blames no point. It names the setting that is most likely wrong."""
        if reply.status in (401, 403):
            advice = "; check influx.token (2.x and 3), or influx.username and influx.password (1.x)"
        elif reply.status == 404 and self._by_bucket and not reply.error:
            advice = "; InfluxDB before 1.8 takes no token or bucket"
        elif "org" in reply.error.lower():
            advice = "; check influx.org"
        elif not reply.error and reply.status < 429:
            advice = "; check influx.url"
        else:
            advice = ""
        return StoreUnavailable(f"{self._answered(reply, what)}{advice}", reply.retry_after_s)

    def _answered(self, reply: _InfluxReply, what: str) -> str:
        return f"InfluxDB at {self._settings.url} answered {what} with {self._summary(reply)}"

    def _summary(self, reply: _InfluxReply) -> str:
        return f"{reply.status} {self._said(reply)}"

    def _said(self, reply: _InfluxReply) -> str:
        """An answer's words as one short line, without a password or token."""
        text = reply.words
        for secret in filter(None, (self._settings.token, self._settings.read_token, self._settings.password)):
            text = text.replace(secret.get_secret_value(), "***")
        return " ".join(text.split())[:300]


def _client(settings: InfluxSettings, token: SecretStr | None) -> InfluxDBClient:
    """A client that sends the user's login if there is one, or else this token."""
    if settings.username:
        credentials: str | None = f"{settings.username}:{settings.password.get_secret_value()}"
    else:
        credentials = token.get_secret_value() if token else None
    return InfluxDBClient(
        settings.url,
        token=credentials,
        auth_basic=bool(settings.username),
        timeout=settings.timeout_s * 1000,
        ssl_context=tls_context(settings.ca_file, "influx.ca_file"),
    )


def quoted(identifier: str) -> str:
    """The name of a database, measurement, tag or field, as InfluxQL spells it."""
    return '"' + identifier.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _json_object(data: bytes | None) -> dict[str, Any]:
    try:
        body = json.loads(data or b"{}")
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}
