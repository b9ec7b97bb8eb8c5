"""Changes of settings as they are typed, such as `sensors.oil_temp.high=90`."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from itertools import permutations
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from stream_ad.errors import StreamAdError
from stream_ad.settings import describe_validation_error
from stream_ad.settings.changes import Changes, check_changes
from stream_ad.settings.key_paths import KeyPath, flattened, lies_within, nested
from stream_ad.settings.monitor import MonitorSettings


def parse_changes(assignments: Sequence[str], unset: Sequence[str] = ()) -> Changes:
    """The checked changes that set each `KEY=VALUE`, and take back each key in `unset`."""
    values: list[tuple[KeyPath, Any]] = []
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not (equals and key.strip() and text.strip()):
            raise StreamAdError(f"write a change as KEY=VALUE, as in limit_factor=1.5, unlike {assignment!r}")
        values += flattened(nested({_path(key): _value(text.strip())})).items()  # the value may be a table
    for key in unset:
        _check_known(_path(key))
        values.append((_path(key), None))
    if not values:
        raise StreamAdError("say what to change: KEY=VALUE, or --unset KEY")
    for (path, _), (other, _) in permutations(values, 2):
        if lies_within(path, other):
            raise StreamAdError(f"{'.'.join(path)} is given twice")
    # As they will travel. JSON has no dates and no infinity, and a null in its place would take the change back.
    changes: Changes = from_json(to_json(nested(dict(values)), inf_nan_mode="strings"))
    check_changes(changes)
    return changes


def _path(key: str) -> KeyPath:
    """A dotted key. A shell drops TOML's quotes, so a sensor's name may have dots and spaces without them."""
    key = key.strip().removeprefix("monitor.")
    if '"' in key or "'" in key:
        with suppress(tomllib.TOMLDecodeError):
            return next(iter(flattened(tomllib.loads(f"{key} = 0"))), (key,))
    first, *rest = key.split(".")
    if first == "sensors" and len(rest) > 2:
        return first, ".".join(rest[:-1]), rest[-1]
    return first, *rest


def _value(text: str) -> Any:
    """A TOML value. Strings need no quotes, in a list neither."""
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(f"value = {text}")["value"]
    if text.startswith("[") and text.endswith("]"):
        return [_value(item.strip()) for item in text[1:-1].split(",") if item.strip()]
    return text


def _check_known(path: KeyPath) -> None:
    """Refuse a key that does not exist, naming its table too, which `check_changes` does not for a null."""
    try:
        MonitorSettings.model_validate(nested({path: None}))
    except ValidationError as error:
        if any(detail["loc"] != path for detail in error.errors()):  # an error at the key itself is of the null
            raise StreamAdError(f"bad setting: {describe_validation_error(error)}") from error
