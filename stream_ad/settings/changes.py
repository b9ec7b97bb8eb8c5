"""Changes to an asset's settings while it runs. They are keys of `[monitor]`, nested as in the file."""

import json
from fnmatch import fnmatchcase
from typing import Any

from pydantic import ValidationError

from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings, describe_validation_error, merged
from stream_ad.settings.monitor import FITTING_SETTINGS, MonitorSettings

LEARNT_WITH = (*FITTING_SETTINGS, "inputs", "angles", "states", "patterns")  # a trained model is tied to these
NEED_A_RESTART = ("learners", "patterns")  # they load code or files, which a message must not make a scorer do
LEARNS_AGAIN = "a new model is learnt"  # in the journal's note on a change that needs one. The console looks for it
MOST_BYTES = 32_000  # of an asset's changes as JSON. Each entry in its journal repeats them

LARGEST_EFFORT = 10_000  # of a learner's steps, rows or directions. A command stays in the log, and must not stall it

Changes = dict[str, Any]


def check_changes(changes: Changes) -> None:
    """Raise `StreamAdError` unless these could be laid over some asset's settings. A null takes a change back."""
    if refused := [key for key in NEED_A_RESTART if key in changes]:
        raise StreamAdError(f"{refused[0]} loads code or a file, so it changes only in the configuration")
    if len(json.dumps(changes)) > MOST_BYTES:
        raise StreamAdError(f"an asset's live changes may have {MOST_BYTES:,} bytes; move some to the configuration")
    settings = changed(MonitorSettings(), changes)
    if max(settings.rcae.warmup_steps, settings.vmf.test_rows, settings.vmf.directions) > LARGEST_EFFORT:
        raise StreamAdError(
            f"a learner's steps, rows or directions go over {LARGEST_EFFORT:,} only in the configuration"
        )
    try:
        MonitorSettings.model_validate(changes)
    except ValidationError as error:  # a null has a wrong type here, and only its key can be at fault
        for problem in (each["msg"] for each in error.errors() if "unknown key" in each["msg"]):
            raise StreamAdError(f"bad setting: {problem.removeprefix('Value error, ')}") from error


def with_changes(earlier: Changes, later: Changes) -> Changes:
    """What is changed after both. A key that is null in the later ones is no longer changed."""
    together = dict(earlier)
    for key, value in later.items():
        if isinstance(value, dict):
            before = together.get(key)
            value = with_changes(before if isinstance(before, dict) else {}, value) or None
        if value is None:
            together.pop(key, None)
        else:
            together[key] = value
    return together


def changed(settings: MonitorSettings, changes: Changes) -> MonitorSettings:
    """The settings with these changes laid over them, or a `StreamAdError` that names the faulty key."""
    if not changes:
        return settings
    try:
        return MonitorSettings.model_validate(merged(settings.model_dump(), changes))
    except ValidationError as error:
        raise StreamAdError(f"bad setting: {describe_validation_error(error)}") from error


def spelt_out_for(settings: Settings, asset: str) -> Changes:
    """Those keys of an asset's table that a configuration gives, and does not leave to their defaults."""
    overrides = [override for pattern, override in settings.assets.items() if fnmatchcase(asset, pattern)]
    return merged(settings.monitor.model_dump(exclude_unset=True), *overrides)


def as_json(settings: MonitorSettings) -> Changes:
    """Every key that has a value, as JSON can hold it."""
    table: Changes = json.loads(settings.model_dump_json(exclude_none=True))
    return table
