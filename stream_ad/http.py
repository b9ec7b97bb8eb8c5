"""What the clients of InfluxDB and of webhooks share."""

import logging
import ssl
from collections.abc import Mapping
from pathlib import Path

from stream_ad.errors import StreamAdError

LONGEST_RETRY_AFTER_S = 300

# Their warnings quote the URL, which may hold a secret. InfluxDB's client would undo a level for all of urllib3.
for _module in ("connection", "connectionpool", "response"):
    logging.getLogger(f"urllib3.{_module}").setLevel(logging.ERROR)


def tls_context(ca_file: Path | None, setting: str) -> ssl.SSLContext:
    """A context that verifies servers against `ca_file`, or else against the system's certificates."""
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise StreamAdError(f"cannot read the certificates in {ca_file} ({setting}): {error.strerror}") from error


def root_cause(error: BaseException) -> str:
    """An error's root cause in a few words. The errors wrapped around it quote the URL, which may hold a secret."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return str(error.strerror or error) if isinstance(error, OSError) else type(error).__name__


def retry_after_s(headers: Mapping[str, str]) -> float:
    """The pause in seconds that a server asked for, or 0."""
    seconds = headers.get("Retry-After", "")
    return min(float(seconds), LONGEST_RETRY_AFTER_S) if seconds.isdecimal() else 0
