"""The endpoints that supervisors and Prometheus ask: /healthz, /readyz and /metrics."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from stream_ad.errors import StreamAdError


@contextmanager
def serving(
    host: str,
    port: int,
    unready: Callable[[], Sequence[str]],
    stalled: Callable[[], bool],
    troubles: Callable[[], Sequence[str]] = tuple,
) -> Iterator[None]:
    """Serve the endpoints from a thread, for the length of a `with` block.

    /readyz fails while `unready` names any service, and /healthz while `stalled` is true. An outage or a backlog does
    not fail that, since a restart would not help. Both list the `troubles`, and say "ok" only if all are ready.
    """

    class HealthHandler(BaseHTTPRequestHandler):
        """Answers one request."""

        timeout = 10

        def do_GET(self) -> None:
            match self.path.partition("?")[0]:
                case "/metrics":
                    self._answer(HTTPStatus.OK, generate_latest(), CONTENT_TYPE_LATEST)
                case "/readyz" | "/healthz" as path:
                    self._probe(path)
                case _:
                    self._answer(HTTPStatus.NOT_FOUND, b"try /metrics, /healthz or /readyz\n")

        def _probe(self, path: str) -> None:
            reasons = troubles()
            waiting = unready()
            if path == "/healthz" and stalled():
                status, verdict = HTTPStatus.SERVICE_UNAVAILABLE, "the scorer is stuck"
            elif waiting:
                status = HTTPStatus.SERVICE_UNAVAILABLE if path == "/readyz" else HTTPStatus.OK
                verdict = f"not ready: {', '.join(waiting)}"
            else:
                status, verdict = HTTPStatus.OK, "ok"
            self._answer(status, "".join(f"{line}\n" for line in [verdict, *reasons]).encode())

        def _answer(self, status: HTTPStatus, body: bytes, content_type: str = "text/plain; charset=utf-8") -> None:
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
