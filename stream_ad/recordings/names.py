"""Compares the names of columns and assets as people do, who ignore case and spacing."""

import re
import unicodedata

from stream_ad.spreadsheet import from_cell


def fold_name(name: str) -> str:
    """The name without case, spaces, hyphens and underscores, so that `Asset ID` equals `asset_id`."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())


def fold_heading(heading: str) -> str:
    """The heading without punctuation or a remark in brackets, so that `Min. change (EU)` equals `min change`."""
    return fold_name(re.sub(r"(?<=.)[(\[][^(\[]*[)\]]\s*$|[.:*]", "", heading))


def tidy_cell(cell: str | None) -> str:
    """A cell of a list as a recording's heading would be: on one line, and without spaces around it."""
    on_one_line = " ".join(filter(None, map(str.strip, (cell or "").splitlines())))
    return from_cell(unicodedata.normalize("NFC", on_one_line))
