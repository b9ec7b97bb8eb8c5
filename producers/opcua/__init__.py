"""The OPC UA producer. It connects here, finds variables by `browsing`, and follows them in a `subscription`."""

import asyncio
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from producers.extras import require
from stream_ad.errors import StreamAdError
from stream_ad.producer import Produced, Producer

require("asyncua", "opcua")

from asyncua import Client, ua  # noqa: E402
from asyncua.crypto import security_policies, uacrypto  # noqa: E402
from cryptography import x509  # noqa: E402

from producers.opcua.subscription import ValueSubscription  # noqa: E402

TIMEOUT_S = 10
_REFUSALS = ("BadIdentityToken", "BadUserAccessDenied", "BadCertificate", "BadSecurity")


class OpcUa(Producer):
    """Subscribes to the variables of an OPC UA server."""

    url: str = Field("opc.tcp://127.0.0.1:4840", pattern=r"^opc\.tcp://[^@\s]+$")
    """The server's endpoint."""
    nodes: tuple[str, ...] = Field(min_length=1)
    """Node ids, such as `ns=2;s=Line1`. An object or folder stands for all the variables beneath it."""
    members: bool = True
    """Also read the variables beneath variables, such as the members of a structure or an array."""
    sampling_s: float = Field(1.0, ge=0)
    """How often the server looks for changes."""
    repeat_s: float = Field(10.0, ge=1)
    """A value that has not changed for this long is repeated, as long as the server answers."""
    username: str | None = None
    """The user."""
    password: SecretStr = SecretStr("")
    """The user's password, from `STREAM_AD_PRODUCERS__OPCUA__PASSWORD`."""
    policy: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"] = "Basic256Sha256"
    """How messages are signed and encrypted, if the three files below are given."""
    cert_file: Path | None = None
    """This client's certificate, .pem or .der."""
    key_file: Path | None = None
    """That certificate's key."""
    server_cert_file: Path | None = None
    """The server's certificate. No other is trusted."""

    @model_validator(mode="after")
    def _check_files_and_nodes(self) -> Self:
        if len({file is None for file in (self.cert_file, self.key_file, self.server_cert_file)}) > 1:
            raise ValueError("encryption needs all of cert_file, key_file and server_cert_file")
        for node in self.nodes:
            try:
                ua.NodeId.from_string(node)
            except ua.UaError as error:
                raise ValueError(f"{node!r} is not a node id such as ns=2;s=Line1 or ns=2;i=5") from error
        return self

    def read(self) -> Iterator[Produced]:
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # it logs a traceback for each failure that it raises
        with asyncio.Runner() as loop:
            client = loop.run(self._new_client())
            try:
                loop.run(client.connect())
                subscription = ValueSubscription(client, self.repeat_s)
                loop.run(subscription.start(self.nodes, self.sampling_s, self.members))
                while True:
                    yield from loop.run(subscription.next_values())
                    yield None
            except (OSError, ua.UaError, StopAsyncIteration) as error:
                if type(error).__name__.startswith(_REFUSALS) or "No matching endpoints" in str(error):
                    problem = f"the OPC UA server at {self.url} refused the connection: {error}"
                    raise StreamAdError(f"{problem}; check the username, password, policy and certificates") from error
                cause = str(error) or type(error).__name__
                raise ConnectionError(f"no connection to the OPC UA server at {self.url}: {cause}") from error
            finally:
                loop.run(client.disconnect())

    async def _new_client(self) -> Any:
        client = Client(self.url, TIMEOUT_S, watchdog_intervall=TIMEOUT_S)
        client.name = client.description = "stream-ad"
        client.session_timeout = 60_000  # a small server has few sessions, and each lost one lingers this long
        if self.username:
            client.set_user(self.username)
            client.set_password(self.password.get_secret_value())
        if self.cert_file:
            policy = getattr(security_policies, f"SecurityPolicy{self.policy}")
            try:
                await client.set_security(
                    policy,
                    certificate=str(self.cert_file),
                    private_key=str(self.key_file),
                    server_certificate=str(self.server_cert_file),
                )
                certificate = await uacrypto.load_certificate(self.cert_file)
                names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
                client.application_uri = names.get_values_for_type(x509.UniformResourceIdentifier)[0]
            except (OSError, ValueError, TypeError) as error:
                raise StreamAdError(f"cannot use the cert_file, key_file or server_cert_file: {error}") from error
            except (x509.ExtensionNotFound, IndexError) as error:
                raise StreamAdError(f"{self.cert_file} needs a URI among its alternative names") from error
        return client
