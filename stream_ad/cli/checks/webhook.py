"""Tries the webhook of the notifier, or each replica of its Alertmanager."""

import socket
from urllib.parse import SplitResult, urlsplit

from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings
from stream_ad.settings.notifier import NotifierSettings


def check_webhook(settings: Settings) -> str:
    """Connects but sends nothing, since a request could page someone."""
    from stream_ad.http import root_cause

    if settings.notifier.url is None:
        return "none is set" if settings.notifier.routes else "none is set, so nobody is notified"
    problems = []
    successes = []
    for address in settings.notifier.addresses:
        url = urlsplit(address.get_secret_value())
        try:
            _connect(url, settings.notifier)
        except OSError as error:
            problems.append(f"cannot reach the webhook at {url.netloc}: {root_cause(error)}")
        else:
            successes.append(f"{url.netloc} takes connections")
    if problems:
        raise StreamAdError("; ".join(problems + successes))
    return "; ".join([*successes, "nothing was sent"])


def _connect(url: SplitResult, settings: NotifierSettings) -> None:
    from stream_ad.http import tls_context

    address = (url.hostname, url.port or (443 if url.scheme == "https" else 80))
    with socket.create_connection(address, settings.timeout_s) as connection:
        if url.scheme == "https":
            context = tls_context(settings.ca_file, "notifier.ca_file")
            context.wrap_socket(connection, server_hostname=url.hostname).close()
