"""Fetches schemas through Confluent's client, and sorts its failures: try later, leave the record out, or stop."""

import json
import math
import ssl
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from producers.bridge.avro import AvroSchema
from producers.bridge.framing import Framed, UnreadableRecord
from producers.bridge.registry_settings import RegistrySettings
from stream_ad.errors import StreamAdError, TryLater

TIMEOUT_S = 10
REMEMBERED_SCHEMAS = 1000  # and as many ids that have none
ASK_AGAIN_S = 60  # for an id that has none
MOST_REFERENCES = 200  # of one schema

UNKNOWN_SCHEMA = "left out records whose schema the registry does not have"
UNUSABLE_SCHEMA = "left out records whose schema cannot be used"
PROTOBUF = "left out records in Protobuf, which the bridge does not read"
CORRUPT = "left out records that do not fit their schema"

_NOT_FOUND_CODES = (40401, 40402, 40403)  # of a subject, a version and a schema; a wrong path gives none of them
_TLS_REFUSALS = ("CERTIFICATE", "UNKNOWN_CA", "HANDSHAKE_FAILURE", "WRONG_VERSION_NUMBER")

Reader = Callable[[bytes], Any]


class Registry:
    """Reads keys and values with the schemas that they name. Each schema is fetched once."""

    def __init__(self, settings: RegistrySettings) -> None:
        self._name = f"the schema registry at {settings.url}"
        self._readers: OrderedDict[int | UUID, Reader] = OrderedDict()  # the one that was used last comes last
        # Apart from those, so that records of garbage push no schema out. Each has the time at which to ask again.
        self._failures: OrderedDict[int | UUID, tuple[float, str, str]] = OrderedDict()
        options: dict[str, Any] = {"url": settings.url, "timeout": TIMEOUT_S, "max.retries": 0}
        if settings.username:
            options["basic.auth.user.info"] = f"{settings.username}:{settings.password.get_secret_value()}"
        if authorities := settings.ca_file or ssl.get_default_verify_paths().cafile:
            options["ssl.ca.location"] = str(authorities)
        if settings.cert_file:
            options["ssl.certificate.location"] = str(settings.cert_file)
        try:
            self._client = SchemaRegistryClient(options)
        except OSError as error:
            raise StreamAdError(f"cannot use registry.ca_file or registry.cert_file: {error}") from error

    def close(self) -> None:
        self._client.close()

    def read(self, framed: Framed) -> Any:
        """What it holds. Raises `UnreadableRecord`, `TryLater` in an outage, or `StreamAdError` at a refused login."""
        reader = self._reader(framed.schema_id)
        try:
            return reader(framed.body)
        except (ValueError, RecursionError) as error:
            raise UnreadableRecord(CORRUPT, f"schema {framed.schema_id}", str(error)) from error

    def _reader(self, schema_id: int | UUID) -> Reader:
        if schema_id in self._readers:
            self._readers.move_to_end(schema_id)
            return self._readers[schema_id]
        again_s, reason, detail = self._failures.get(schema_id, (-math.inf, "", ""))
        if time.monotonic() >= again_s:
            try:
                reader = self._fetch(schema_id)
            except UnreadableRecord as error:
                reason = error.reason
                detail = str(error)
                _remember(self._failures, schema_id, (time.monotonic() + ASK_AGAIN_S, reason, detail))
            else:
                _remember(self._readers, schema_id, reader)
                return reader
        raise UnreadableRecord(reason, f"schema {schema_id}", detail)

    def _fetch(self, schema_id: int | UUID) -> Reader:
        self._client.clear_caches()  # which have no bound
        with self._explained():
            if isinstance(schema_id, UUID):
                schema = self._client.get_schema_by_guid(str(schema_id))
            else:
                schema = self._client.get_schema(schema_id)
            if not schema.schema_str:
                raise ValueError("its answer holds no schema")
        if schema.schema_type == "JSON":
            return json.loads
        if schema.schema_type == "PROTOBUF":
            raise UnreadableRecord(PROTOBUF, "", "its type is PROTOBUF")
        references = list(self._references(schema, set()))
        try:
            return AvroSchema(schema.schema_str, references).read
        except ValueError as error:
            raise UnreadableRecord(UNUSABLE_SCHEMA, "", str(error)) from error

    def _references(self, schema: Any, seen: set[tuple[str, int]]) -> Iterator[str]:
        """The texts of the schemas that it refers to, each once, and after those that they refer to."""
        for reference in schema.references or ():
            if (reference.subject, reference.version) in seen:
                continue
            seen.add((reference.subject, reference.version))
            if len(seen) > MOST_REFERENCES:
                raise UnreadableRecord(UNUSABLE_SCHEMA, "", f"it refers to more than {MOST_REFERENCES} others")
            with self._explained():
                referenced = self._client.get_version(reference.subject, reference.version, deleted=True).schema
            yield from self._references(referenced, seen)
            yield referenced.schema_str

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Only the registry's own word that it lacks a schema loses a record."""
        try:
            yield
        except SchemaRegistryError as error:
            status = error.http_status_code
            if status in (401, 403):
                problem = f"{self._name} refused the login (HTTP {status})"
                remedy = "check registry.username and registry.password, and that the user may read schemas"
                raise StreamAdError(f"{problem}; {remedy}") from error
            if error.error_code in _NOT_FOUND_CODES:
                raise UnreadableRecord(UNKNOWN_SCHEMA, "", f"{self._name} says: {error.error_message}") from error
            advice = ", so check registry.url" if status < 500 and status not in (408, 429) else ""
            raise TryLater(f"{self._name} answers with HTTP {status}{advice}") from error
        except (ValueError, TypeError, AttributeError, KeyError) as error:
            raise TryLater(f"{self._name} does not answer as a registry does, so check registry.url") from error
        except Exception as error:  # of the client's HTTP library, which differs between its versions
            if any(refusal in str(error) for refusal in _TLS_REFUSALS):
                remedy = "check registry.url, registry.ca_file and registry.cert_file"
                raise StreamAdError(f"no secure connection to {self._name}: {error}; {remedy}") from error
            raise TryLater(f"no connection to {self._name}: {str(error) or type(error).__name__}") from error


def _remember(cache: OrderedDict[int | UUID, Any], schema_id: int | UUID, entry: object) -> None:
    cache[schema_id] = entry
    cache.move_to_end(schema_id)
    if len(cache) > REMEMBERED_SCHEMAS:
        cache.popitem(last=False)
