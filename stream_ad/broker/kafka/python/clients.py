"""Opens kafka-python's clients with our settings, and makes them fail in seconds and in plain words."""

import logging
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from kafka import errors

from stream_ad.broker.interface import BrokerError
from stream_ad.broker.kafka.cluster import REQUEST_S, kafka_error, one_line
from stream_ad.broker.kafka.python import internals
from stream_ad.broker.kafka.tokens import tokens_for
from stream_ad.errors import StreamAdError
from stream_ad.settings.service import KafkaSettings

CONNECT_S = 8

_NEVER_VALID = (
    errors.AuthorizationError,
    errors.InvalidReplicationFactorError,
    errors.InvalidSessionTimeoutError,
    errors.InvalidTopicError,
    errors.MessageSizeTooLargeError,
    errors.PolicyViolationError,
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedCodecError,
)

# At lower levels the library logs its configuration, password included, and each retry of an outage.
logging.getLogger("kafka").setLevel(logging.WARNING)
logging.getLogger("kafka").propagate = False


def open_client(client_class: Callable[..., Any], settings: KafkaSettings, **options: Any) -> Any:
    """A connected consumer, producer or admin client. If none can be had, the error names the address and the cause."""
    try:
        return internals.connect(client_class, connection_options(settings) | options)
    except internals.NotConnected as error:
        if isinstance(error.cause, errors.SaslAuthenticationFailedError):
            refused = "the token" if settings.sasl == "OAUTHBEARER" else f"the login of {settings.username!r}"
            raise StreamAdError(f"Kafka at {settings.brokers} refused {refused}") from error
        reason = one_line(error.cause or f"no answer in {CONNECT_S} s")
        raise BrokerError(f"cannot reach Kafka at {settings.brokers}: {reason}") from error


@contextmanager
def explained(settings: KafkaSettings, doing: str) -> Iterator[None]:
    """Sort the library's errors into those to try again and those that never will succeed."""
    try:
        yield
    except (errors.KafkaError, OSError) as error:
        raise kafka_error(settings, doing, error, final=isinstance(error, _NEVER_VALID)) from error


def connection_options(settings: KafkaSettings) -> dict[str, Any]:
    """The arguments that every kafka-python client takes: address, TLS, SASL and time-outs."""
    options: dict[str, Any] = {
        "bootstrap_servers": settings.brokers.split(","),
        "security_protocol": settings.protocol,
        "bootstrap_timeout_ms": CONNECT_S * 1000,
        "request_timeout_ms": REQUEST_S * 1000,
        "reconnect_backoff_max_ms": 1000,
        "retry_backoff_ms": 20,  # also the pause when a transaction follows closely on another
    }
    if settings.tls:
        options["ssl_context"] = _tls_context(settings)
    if settings.sasl == "OAUTHBEARER":
        options["sasl_mechanism"] = settings.sasl
        options["sasl_oauth_token_provider"] = internals.TokenProvider(tokens_for(settings), settings.sasl_extensions)
    elif settings.sasl and settings.password:
        options["sasl_mechanism"] = settings.sasl
        options["sasl_plain_username"] = settings.username
        options["sasl_plain_password"] = settings.password.get_secret_value()
    return options


def _tls_context(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise StreamAdError(f"cannot use kafka.ca_file {settings.ca_file}: {error}") from error
    try:
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, password="")
    except OSError as error:
        raise StreamAdError(f"cannot use kafka.cert_file {settings.cert_file}: {error}") from error
    return context
