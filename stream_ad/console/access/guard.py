"""What every request must pass before it reaches a route, and the headers that every response carries."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stream_ad.console.access.users import is_loopback
from stream_ad.settings.console import ConsoleSettings

LARGEST_BODY_BYTES = 32_768

_RESPONSE_HEADERS = {
    # Plotly writes its own styles. Scripts come from this server only, and no other site may frame a page.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


class RequestGuard:
    """Middleware that refuses foreign host names (DNS rebinding), other sites' actions, and large bodies."""

    def __init__(self, app: ASGIApp, settings: ConsoleSettings) -> None:
        self._app = app
        self._names = {name.lower() for name in ("localhost", settings.host, *settings.host_names)}
        self._any_address = not is_loopback(settings.host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "http" and (refusal := self._refusal(scope["method"], Headers(scope=scope))):
            status, reason = refusal
            app = JSONResponse({"detail": reason}, status)
        await app(scope, receive, send_with_headers)

    def _refusal(self, method: str, headers: Headers) -> tuple[int, str] | None:
        """The status and the reason with which to refuse a request, or `None` if it may pass."""
        if not self._is_our_host(headers.get("host", "")):
            return 421, "This console does not answer to that name. If it should, add it to console.host_names."
        if method in ("GET", "HEAD"):
            return None
        if _from_another_site(headers):
            return 403, "Requests from other sites cannot act."
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > LARGEST_BODY_BYTES:
            return 413, f"A request needs a Content-Length of {LARGEST_BODY_BYTES:,} bytes at most."
        if method == "POST" and headers.get("content-type", "").partition(";")[0].strip() != "application/json":
            return 415, "Send application/json."
        return None

    def _is_our_host(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or ip_address(name).is_loopback or self._any_address
        except ValueError:  # neither one of our names nor an IP address
            return False


def _from_another_site(headers: Headers) -> bool:
    """Whether another site's page made the browser send a request.

    Browsers send `Sec-Fetch-Site` over HTTPS and to loopback, and `Origin` everywhere. Scripts send neither.
    """
    if site := headers.get("sec-fetch-site"):
        return site != "same-origin"
    return "origin" in headers and headers["origin"].partition("://")[2] != headers["host"]
