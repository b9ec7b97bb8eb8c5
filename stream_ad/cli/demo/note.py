"""The note in a data folder that it is the demo's, and since when."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from stream_ad.clock import now_ms
from stream_ad.errors import StreamAdError

FILE_NAME = "demo.json"


class DemoNote(BaseModel):
    """The simulator has no state, so the time of the first start is all that a later one needs."""

    version: Literal[1] = 1
    began_ms: int


def began_ms(folder: Path, *, is_used: bool) -> int:
    """When the demo in a folder first started, which for an unused folder is now."""
    path = folder / FILE_NAME
    if not is_used:
        path.write_text(DemoNote(began_ms=now_ms()).model_dump_json())
    if not path.exists():
        raise StreamAdError(f"{folder} holds the data of a real plant; give the demo a folder of its own")
    try:
        return DemoNote.model_validate_json(path.read_bytes()).began_ms
    except ValidationError as error:
        raise StreamAdError(f"{path} is damaged, or from a newer release; give the demo a new folder") from error
