"""Finds the columns that the settings choose, by name or by number."""

from stream_ad.errors import StreamAdError
from stream_ad.recordings.table import Table


def chosen_column(table: Table, choice: str | int | None, setting: str) -> int | None:
    """The column that `choice` gives, by its name or by its position from 1. `setting` is its key in `[recording]`."""
    if choice is None or choice == "":
        return None
    if isinstance(choice, str) and (not choice.isdecimal() or table.find(choice) is not None):
        return table.require(choice)
    position = int(choice)
    if not 0 < position <= len(table.names):
        raise StreamAdError(f"recording.{setting} is {position}, but there are {len(table.names)} columns")
    return position - 1
