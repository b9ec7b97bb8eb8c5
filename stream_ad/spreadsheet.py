"""Keeps users' text from being run as a formula when a CSV file is opened in a spreadsheet."""

# What can start a formula, and the apostrophe itself, so that `from_cell` can tell which ones were added.
_NEEDS_APOSTROPHE = tuple("=+-@\t\r'")


def as_cell(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet could take it for a formula."""
    return f"'{text}" if text.startswith(_NEEDS_APOSTROPHE) else text


def from_cell(cell: str) -> str:
    """The inverse of `as_cell`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_NEEDS_APOSTROPHE) else cell
