"""What librdkafka's producers and consumers have in common: options, errors, and calls that may never return."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from stream_ad.broker.kafka.cluster import kafka_error
from stream_ad.broker.kafka.tokens import tokens_for
from stream_ad.errors import StreamAdError
from stream_ad.settings.service import KafkaSettings

log = logging.getLogger(__name__)

_QUIET = {"log_level": 0, "logger": logging.getLogger("kafka")}  # it would write each retry to standard error
NEVER_VALID = {
    KafkaError._AUTHENTICATION,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.MSG_SIZE_TOO_LARGE,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
}


def connection_options(settings: KafkaSettings) -> dict[str, Any]:
    """The options that every librdkafka client takes: address, TLS, SASL and time-outs."""
    options = {
        "bootstrap.servers": settings.brokers,
        "security.protocol": settings.protocol,
        "ssl.ca.location": settings.ca_file,
        "ssl.certificate.location": settings.cert_file,
        "ssl.key.location": settings.cert_file,
        "sasl.mechanism": settings.sasl,
        "socket.nagle.disable": "true",
        "reconnect.backoff.max.ms": 1000,
        "retry.backoff.ms": 20,
        "allow.auto.create.topics": "false",
        "enable.metrics.push": "false",
    }
    return {key: str(value) for key, value in options.items() if value} | _login(settings) | _QUIET


def _login(settings: KafkaSettings) -> dict[str, Any]:
    if settings.sasl == "OAUTHBEARER":
        return {"oauth_cb": _token_callback(settings)}
    if settings.sasl and settings.password:
        return {"sasl.username": settings.username, "sasl.password": settings.password.get_secret_value()}
    return {}


def _token_callback(settings: KafkaSettings) -> Callable[[object], tuple[str, float, str, dict[str, str]]]:
    """What the library calls for each token. It must not raise, so it gives an expired one, and is called again."""
    tokens = tokens_for(settings)

    def next_token(_: object) -> tuple[str, float, str, dict[str, str]]:
        try:
            text, expires_s = tokens.current()
        except StreamAdError as error:
            log.warning("%s", error)
            text, expires_s = "none", 0.0
        return text, expires_s, settings.username or settings.prefix, settings.sasl_extensions

    return next_token


@contextmanager
def explained(settings: KafkaSettings, doing: str) -> Iterator[None]:
    """Sort the library's errors into those to try again and those that never will succeed."""
    try:
        yield
    except KafkaException as error:
        (cause,) = error.args
        raise kafka_error(settings, doing, cause.str(), final=cause.code() in NEVER_VALID) from error
    except OSError as error:
        raise kafka_error(settings, doing, error, final=False) from error


def in_background(call: Callable[[], object]) -> Future[object]:
    """Start a call that may never return. It gets a daemon thread, since an executor's would delay the exit."""
    outcome: Future[object] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name="librdkafka", daemon=True).start()
    return outcome
