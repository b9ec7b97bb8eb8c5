"""Requests to InfluxDB 1.x, 2.x and 3, and what each of their replies means."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from influxdb_client import InfluxDBClient
from influxdb_client.rest import ApiException
from urllib3.exceptions import HTTPError

from stream_ad.http import retry_after_s, root_cause, tls_context
from stream_ad.settings.storage import InfluxSettings
from stream_ad.storage.store import Rejection, StoreUnavailable

_LINES_PER_REQUEST = 5_000

# A 400 can also come from a proxy, a wrong scheme or a missing parameter. Only these words blame the points.
_BAD_POINTS = re.compile(r"pars(e|ing)|line protocol|partial write|type conflict|column type|retention p", re.I)
_REST_WRITTEN = re.compile(r"partial write.*dropped=(\d+)", re.S)
_NO_DATABASE = re.compile(r"database not found|bucket .*not found", re.I)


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


class InfluxServer:
    """Writes lines to one database or bucket, and queries it.

    Any failure that is not the fault of particular points raises `StoreUnavailable`, so that the caller keeps them.
    """

    def __init__(self, settings: InfluxSettings) -> None:
        self._settings = settings
        self._by_bucket = bool(settings.token or settings.bucket)
        self._name = settings.bucket or settings.database
        self._secret = (settings.token or settings.password).get_secret_value()
        token = f"{settings.username}:{self._secret}" if settings.username else settings.token and self._secret
        self._client = InfluxDBClient(
            settings.url,
            token=token,
            auth_basic=bool(settings.username),
            timeout=settings.timeout_s * 1000,
            ssl_context=tls_context(settings.ca_file, "influx.ca_file"),
        )

    def prepare(self) -> str:
        """Prove the address and the right to write by writing no points, and say so in one line."""
        reply = self._post_lines("")
        refused_as_empty = reply.status == 400 and re.search("empty|requires points", reply.error or reply.text)
        if not (reply.ok or refused_as_empty):
            raise self._unavailable(reply, "a write")
        return f"InfluxDB at {self._settings.url} takes writes to {self._name}"

    def write(self, lines: Iterable[str]) -> list[Rejection]:
        """Store lines of the write protocol, in requests of bounded size, and return what was refused for good."""
        rejections = []
        remaining = iter(lines)
        while request := list(islice(remaining, _LINES_PER_REQUEST)):
            rejections += self._write_request(request)
        return rejections

    def query(self, statement: str) -> list[dict[str, Any]]:
        """The series that one InfluxQL statement gives, with times in milliseconds; none if the database is absent."""
        reply = self._request("GET", "/query", {"db": self._name, "q": statement, "epoch": "ms"})
        if _NO_DATABASE.search(reply.error or reply.text):
            return []
        if not (reply.ok and "results" in reply.body):
            raise self._unavailable(reply, "a query")
        result: dict[str, Any] = next(iter(reply.body["results"]), {})
        if "error" in result and not _NO_DATABASE.search(result["error"]):
            raise self._unavailable(_InfluxReply(reply.status, result, text=""), "a query")
        return list(result.get("series", ()))

    def close(self) -> None:
        self._client.close()

    def _write_request(self, lines: Sequence[str]) -> list[Rejection]:
        """Send lines in one request. If that is refused whole, halve it until the lines to blame are alone."""
        reply = self._post_lines("\n".join(lines))
        if reply.ok:
            return []
        blames_points = reply.status in (400, 422) and _BAD_POINTS.search(reply.error)
        too_large = reply.status == 413
        if not (blames_points or too_large):
            raise self._unavailable(reply, "a write")
        if partial_write := _REST_WRITTEN.search(reply.error):
            dropped = int(partial_write[1]) + reply.error.count("unable to parse")
            return [Rejection(dropped, self._summary(reply))]
        if len(lines) == 1:
            return [Rejection(1, self._summary(reply))]
        half = len(lines) // 2
        return self._write_request(lines[:half]) + self._write_request(lines[half:])

    def _post_lines(self, body: str) -> _InfluxReply:
        """Post to the write endpoint. If the database is absent, create it and post again."""
        if self._by_bucket:
            path = "/api/v2/write"
            target = {"bucket": self._name, "org": self._settings.org}
        else:
            path = "/write"
            target = {"db": self._name}
        reply = self._request("POST", path, target, body.encode())
        if reply.status == 404 and _NO_DATABASE.search(reply.error):
            self._create_database()
            reply = self._request("POST", path, target, body.encode())
        return reply

    def _create_database(self) -> None:
        """Create the database or bucket. InfluxDB 3 never needs this, since its first write creates it."""
        if self._by_bucket:
            reply = self._request("GET", "/api/v2/orgs", {"org": self._settings.org})
            if reply.ok and reply.body.get("orgs"):
                bucket = {"orgID": reply.body["orgs"][0]["id"], "name": self._name, "retentionRules": []}
                reply = self._request("POST", "/api/v2/buckets", {}, bucket)
        else:
            reply = self._request("POST", "/query", {"q": f"CREATE DATABASE {quoted(self._name)}"}, b"")
        if not reply.ok and "already exists" not in reply.error:
            raise self._unavailable(reply, f"the creation of {self._name}")

    def _request(self, method: str, path: str, parameters: dict[str, Any], body: object = None) -> _InfluxReply:
        """Make one request. This raises only if no answer came; an answer that is an error is returned."""
        try:
            response = self._client.api_client.call_api(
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
        message = f"InfluxDB at {self._settings.url} answered {what} with {self._summary(reply)}{advice}"
        return StoreUnavailable(message, reply.retry_after_s)

    def _summary(self, reply: _InfluxReply) -> str:
        """An answer's status and words as one short line, without the password or token."""
        text = reply.error or reply.text
        if self._secret:
            text = text.replace(self._secret, "***")
        one_line = " ".join(text.split())
        return f"{reply.status} {one_line[:300]}"


def quoted(identifier: str) -> str:
    """The name of a database, measurement, tag or field, as InfluxQL spells it."""
    return '"' + identifier.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _json_object(data: bytes | None) -> dict[str, Any]:
    try:
        body = json.loads(data or b"{}")
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}
