"""The endpoints that supervisors and Prometheus ask: /healthz, /readyz and /metrics."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from stream_ad.errors import StreamAdError


@contextmanager
def serving(host: str, port: int, unready: Callable[[], Sequence[str]], stalled: Callable[[], bool]) -> Iterator[None]:
    """Serve the endpoints from a thread, for the length of a `with` block.

    /readyz fails while `unready` names any service, and /healthz while `stalled` is true. An outage is not ill health,
    since a restart would not help.
    """

    class HealthHandler(BaseHTTPRequestHandler):
        """Answers one request."""

        timeout = 10

        def do_GET(self) -> None:
            match self.path.partition("?")[0]:
                case "/metrics":
                    self._answer(HTTPStatus.OK, generate_latest(), CONTENT_TYPE_LATEST)
                case "/readyz" if waiting := unready():
                    self._answer(HTTPStatus.SERVICE_UNAVAILABLE, f"not ready: {', '.join(waiting)}\n".encode())
                case "/healthz" if stalled():
                    self._answer(HTTPStatus.SERVICE_UNAVAILABLE, b"the scorer is stuck\n")
                case "/readyz" | "/healthz":
                    self._answer(HTTPStatus.OK, b"ok\n")
                case _:
                    self._answer(HTTPStatus.NOT_FOUND, b"try /metrics, /healthz or /readyz\n")

        def _answer(self, status: HTTPStatus, body: bytes, content_type: str = "text/plain") -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """Log nothing, since probes come every few seconds."""

    try:
        server = ThreadingHTTPServer((host, port), HealthHandler)
    except OSError as error:
        raise StreamAdError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from error
    threading.Thread(target=server.serve_forever, name="health", daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
