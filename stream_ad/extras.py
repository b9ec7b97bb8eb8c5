"""Checks for the libraries that only some sources and formats need."""

import importlib.util

from stream_ad.errors import StreamAdError


def require_extra(extra: str, *modules: str, purpose: str) -> None:
    """Raise `StreamAdError`, with the command that installs `extra`, if any of its `modules` is absent.

    `purpose` is what needs it, as in "reading TDMS".
    """
    if not all(map(_is_installed, modules)):
        raise StreamAdError(f"{purpose} needs an extra; in stream-ad's checkout: pip install '.[{extra}]'")


def _is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:  # its parent package is absent too
        return False
