"""The MQTT producer's way to its broker: the address, login, encryption and subscriptions."""

import socket
import ssl
from pathlib import Path
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from pydantic import Field, PrivateAttr, SecretStr

from producers.log import log
from producers.payloads import MessageProducer
from stream_ad.errors import StreamAdError

KEEPALIVE_S = 15
AT_LEAST_ONCE = 1  # MQTT's quality of service


class MqttConnection(MessageProducer):
    """The settings that say where to connect, and the client that does so."""

    host: str = Field("127.0.0.1", min_length=1)
    """The broker's name or address."""
    port: int | None = Field(None, gt=0, lt=65_536)
    """1883 if unset, or 8883 with TLS."""
    topics: tuple[str, ...] = Field(min_length=1)
    """Topic filters, such as `plant/#`."""
    client_id: str = ""
    """With one, the broker keeps QoS 1 and 2 messages while this producer is away. Each producer needs its own."""
    username: str | None = None
    """The user."""
    password: SecretStr | None = None
    """The user's password, from `STREAM_AD_PRODUCERS__MQTT__PASSWORD`."""
    tls: bool = False
    """Encrypt, and check the broker's certificate. Either file below implies it."""
    ca_file: Path | None = None
    """Certificates to trust, in place of the system's."""
    cert_file: Path | None = None
    """A certificate that identifies this client."""
    key_file: Path | None = None
    """That certificate's key, if it is in a file of its own."""

    _is_resumed: bool = PrivateAttr(False)  # whether the broker had kept a session, at the latest connection

    @property
    def _encrypted(self) -> bool:
        return bool(self.tls or self.ca_file or self.cert_file)

    @property
    def _port(self) -> int:
        return self.port or (8883 if self._encrypted else 1883)

    @property
    def _address(self) -> str:
        return f"{self.host}:{self._port}"

    def _new_client(self) -> paho.Client:
        client = paho.Client(
            CallbackAPIVersion.VERSION2, self.client_id, clean_session=not self.client_id, manual_ack=True
        )
        client.on_socket_open = _send_without_delay
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        if self.username:
            client.username_pw_set(self.username, self.password.get_secret_value() if self.password else None)
        if self._encrypted:
            try:
                context = ssl.create_default_context(cafile=self.ca_file)
                if self.cert_file:
                    context.load_cert_chain(self.cert_file, self.key_file)
            except OSError as error:
                raise StreamAdError(f"cannot use the ca_file, cert_file or key_file: {error}") from error
            client.tls_set_context(context)
        return client

    def _connect(self, client: paho.Client) -> None:
        try:
            client.connect(self.host, self._port, KEEPALIVE_S)
        except ssl.SSLCertVerificationError as error:
            problem = f"the MQTT broker at {self._address} is not trusted ({error.verify_message})"
            raise StreamAdError(f"{problem}; check host and ca_file") from error
        except (OSError, UnicodeError) as error:
            raise ConnectionError(f"cannot reach the MQTT broker at {self._address}: {error}") from error

    def _on_connect(self, client: paho.Client, _data: Any, flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            problem = f"the MQTT broker at {self._address} refused the connection: {reason}"
            if reason == "Server unavailable":
                raise ConnectionError(problem)
            raise StreamAdError(f"{problem}; check username, password and client_id")
        self._is_resumed = flags.session_present
        try:
            client.subscribe([(topic, AT_LEAST_ONCE) for topic in self.topics])
        except ValueError as error:
            raise StreamAdError(f"bad topics {list(self.topics)}: {error}") from error

    def _on_subscribe(self, _client: Any, _data: Any, _id: int, reasons: list[Any], _properties: Any) -> None:
        if refused := [topic for topic, reason in zip(self.topics, reasons, strict=False) if reason.is_failure]:
            raise StreamAdError(f"the MQTT broker at {self._address} refused the topics {', '.join(refused)}")
        log.info("subscribed to %s at %s", ", ".join(self.topics), self._address)


def _send_without_delay(_client: Any, _data: Any, connection: Any) -> None:
    """A broker waits for acknowledgements before it sends more, so they must not wait to fill a packet."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
