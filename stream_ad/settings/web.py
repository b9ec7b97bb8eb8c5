"""Checks of the settings that name a web server, or are sent to one."""

from urllib.parse import urlsplit

from pydantic import SecretStr


def check_address(url: str, example: str) -> None:
    """Refuse anything but a plain HTTP or HTTPS address. No message quotes it, since it may hold a secret."""
    authority = url.partition("//")[2].partition("/")[0]
    if "@" in authority:
        raise ValueError("the address may not hold a user or password; they have settings of their own")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:  # its message would quote part of the address
        valid = False
    if not valid or " " in url or not url.isprintable():
        raise ValueError(f"expected an address such as {example}")


def header_secret(secret: SecretStr | None) -> SecretStr | None:
    """An HTTP library that meets a header it cannot send quotes it in its error, so refuse such a secret here."""
    text = secret.get_secret_value().strip() if secret else ""
    if not (text.isascii() and text.isprintable()):
        raise ValueError("expected one line of ASCII characters")
    return SecretStr(text) if text else None
