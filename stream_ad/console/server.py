"""Takes the console's port, and runs the web server beside the threads that read the log."""

import os
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from stream_ad.broker.interface import Broker
from stream_ad.console.access.users import require_login_beyond_loopback
from stream_ad.console.app import create_app
from stream_ad.console.following import LogFollower
from stream_ad.console.state import ConsoleState
from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings
from stream_ad.settings.console import ConsoleSettings
from stream_ad.storage.store import Store

_LOOPBACK_FOR_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def listen(settings: ConsoleSettings) -> socket.socket:
    """Check the settings and take the port. Call this before anything slow, so that a refusal comes at once."""
    require_login_beyond_loopback(settings)
    if settings.cert_file:
        try:
            ssl.create_default_context(ssl.Purpose.CLIENT_AUTH).load_cert_chain(settings.cert_file, password="")
        except OSError as error:
            raise StreamAdError(f"{settings.cert_file} must hold a certificate and its key: {error}") from error
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        problem = os.strerror(error.errno).lower() if error.errno and error.errno > 0 else "no such address"
        raise StreamAdError(
            f"cannot listen on {settings.host} port {settings.port}: {problem}; choose another with --port"
        ) from error


def address(listener: socket.socket, settings: ConsoleSettings) -> str:
    """The URL at which a browser on this machine, or one that uses the first of `host_names`, finds the console."""
    host, port = listener.getsockname()[:2]
    name = settings.host_names[0] if settings.host_names else _LOOPBACK_FOR_ANY_ADDRESS.get(host, host)
    if ":" in name:  # an IPv6 address
        name = f"[{name}]"
    scheme = "https" if settings.cert_file else "http"
    return f"{scheme}://{name}:{port}/"


@contextmanager
def serving(listener: socket.socket, broker: Broker, store: Store, settings: Settings) -> Iterator[ConsoleState]:
    """Serve the console from background threads until the block is left."""
    state = ConsoleState(broker, store, settings)
    config = uvicorn.Config(
        create_app(state, settings.console),
        ssl_certfile=settings.console.cert_file,
        proxy_headers=False,  # trust rests on the address that really connects
        server_header=False,
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="warning",
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    with LogFollower(state).following():
        thread.start()
        try:
            yield state
        finally:
            server.should_exit = True
            thread.join()
            state.model_jobs.close()
