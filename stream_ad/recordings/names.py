"""Compares the names of columns and assets as people do, who ignore case and spacing."""

import re
import unicodedata


def fold_name(name: str) -> str:
    """The name without case, spaces, hyphens and underscores, so that `Asset ID` equals `asset_id`."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())
