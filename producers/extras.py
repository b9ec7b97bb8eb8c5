"""Checks for the library of a producer that has an extra of its own name."""

from stream_ad.extras import require_extra


def require(module: str, extra: str) -> None:
    """Raise `StreamAdError`, with the command that installs `extra`, if `module` is absent."""
    require_extra(extra, module, purpose=f"the {extra} producer")
