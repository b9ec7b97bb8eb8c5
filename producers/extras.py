"""Checks for the libraries that only some producers need."""

import importlib.util

from stream_ad.errors import StreamAdError


def require(module: str, extra: str) -> None:
    """Raise `StreamAdError`, with the command that installs `extra`, if `module` is absent."""
    if importlib.util.find_spec(module) is None:
        raise StreamAdError(f"the {extra} producer needs an extra; in stream-ad's checkout: pip install '.[{extra}]'")
