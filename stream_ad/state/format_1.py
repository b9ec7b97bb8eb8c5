"""Reads snapshots of format 1, whose keys were the paths of attributes in the code of that time.

This file is frozen. It gives version 1 of every part, and each part's own `migrate` takes it from there. So it uses
nothing of the present code, and no later change to a part needs a change here.
"""

import json
from collections import defaultdict
from typing import Any

import numpy as np

from stream_ad.state.parts import Arrays


def _same(prefix: str, part: str, keys: str) -> dict[str, tuple[str, str]]:
    """Arrays whose keys are the last names of their paths."""
    return {prefix + key: (part, key) for key in keys.split()}


_LEARNERS = "model.jury.learners."
_DEBOUNCE = "on plain over under relapses wary"

# From each path to a part and a key.
KEYS: dict[str, tuple[str, str]] = {
    # Of every asset.
    "next_ms": ("screening", "next_ms"),
    **_same("", "silence", "rows first_ms last_ms heard_ms pause_ms"),
    **_same("", "stops", "off settled_ms blanks_due margin margin_ms jitter coasting"),
    "status": ("statuses", "latest"),
    # Of a warm-up.
    **_same("", "warm_up", "times_ms values"),
    # Of a model.
    "columns": ("watched", "columns"),
    **_same("instruments.", "instruments", "period_ms patience low high last last_ms stuck"),
    "instruments.totaliser": ("instruments", "roles"),
    "instruments.equal": ("instruments", "repeats"),
    **_same("model.baseline.", "baseline", "scale reach precision spread weight mean commissioned"),
    **_same("model.baseline.modes.", "modes", "centres stretch apart"),
    "model.baseline.modes.known": ("modes", "added"),
    "model.baseline.modes.transit_rows": ("modes", "switch_rows"),
    "model.baseline.modes.origin": ("modes", "home"),
    "model.baseline.modes.transit": ("modes", "rows_away"),
    "model.jury.streak": ("continuity", "streak"),
    **_same("model.limits.", "limits", "period_ms weight powers independent peak peak_rate usual limit"),
    **_same("latch.", "anomaly", _DEBOUNCE),
    **_same("changing.", "change", _DEBOUNCE),
    **_same("quarantine.", "quarantine", "rows due leaving settled_from trusted_from origin"),
    **_same("quarantine.", "quarantine", "times_ms values statistics score trusted"),
    **_same("incidents.", "incidents", "raised onset onset_ms level involved ended cleared_ms"),
    "incidents.restatements": ("statements", "restatements"),
    "incidents.stated_sensor": ("statements", "sensor"),
    "incidents.stated_gap": ("statements", "residual"),
    "incidents.stated_slack": ("statements", "slack"),
    "drifted": ("drift_notice", "drifted"),
    "adopt_at": ("acceptance", "adopt_at"),
    "makeshift": ("acceptance", "needs_refit"),
    # Of its built-in components. A plug-in's keys are the paths below its name.
    **_same(f"{_LEARNERS}t2.", "component.t2", "weight mean covariance wander constant whitener precision blame"),
    **_same(f"{_LEARNERS}t2.", "component.t2", "regression past past_doubt short long noise"),
    **_same(f"{_LEARNERS}rcae.", "component.rcae", "momentum energy steps buffer noise buffered weight centre gain"),
    **_same(f"{_LEARNERS}rcae.", "component.rcae", "variance past past_doubt errors"),
    **{
        f"{_LEARNERS}rcae.network.layers.{depth}.{kind}": ("component.rcae", f"{kind}.{depth}")
        for depth in range(4)
        for kind in ("kernel", "bias")
    },
    **_same(f"{_LEARNERS}vmf.", "component.vmf", "origin gain weight concentration reference test basis"),
    **_same("model.membership.", "component.fleet", "known used accepted levels kinds counts odds precisions"),
    **_same("model.membership.", "component.fleet", "heights deviations whiteners averages"),
    **_same("model.changes.", "component.change", "variance restlessness recent earlier"),
}

_STATISTICS = {"t2": 4, "rcae": 2, "vmf": 1}
_QUARANTINE_MARGIN = 32


def to_format_2(index: list[dict[str, Any]], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """The JSON index and the named arrays of format 2, from those of format 1."""
    stacks: dict[int, Arrays] = defaultdict(dict)
    for name, array in arrays.items():
        digits, path = name.split("/", 1)
        stacks[int(digits)][path] = array

    # The models of one stack were fitted with the same settings, so any of them stands for it.
    stored_models = {model["part"][0]: model for entry in index for model in entry["models"].values()}
    versions: list[dict[str, int]] = [{} for _ in range(max(stacks, default=-1) + 1)]
    renamed: Arrays = {}
    for number, stack in stacks.items():
        keyed = {_part_and_key(path): array for path, array in stack.items() if path != "model.digest"}
        if model := stored_models.get(number):
            keyed = _not_yet_saved(stack, json.loads(model["settings"])) | keyed
            versions[number] |= {f"component.{name}": 1 for name in _statistics(model, stack)}
        for (part, key), array in keyed.items():
            versions[number][part] = 1
            renamed[f"{number}/{part}/{key}"] = array
    return {"versions": versions, "assets": [_entry(entry, stacks) for entry in index]}, renamed


def _part_and_key(path: str) -> tuple[str, str]:
    if path in KEYS:
        return KEYS[path]
    plug_in, key = path.removeprefix(_LEARNERS).split(".", 1)
    return f"component.{plug_in}", key


def _not_yet_saved(stack: Arrays, settings: dict[str, Any]) -> dict[tuple[str, str], Any]:
    """The arrays that a model of format 1 lacks, or may lack: some were added within that format."""
    assets = np.arange(len(stack["columns"]))
    zeros = np.zeros(len(assets))
    ring = stack["quarantine.times_ms"]
    arrays = {
        ("continuity", "last_ms"): ring[assets, (stack["quarantine.rows"] - 1) % ring.shape[1]],
        ("incidents", "ended"): np.maximum(stack["quarantine.trusted_from"] - _QUARANTINE_MARGIN + 1, 0),
        ("incidents", "cleared_ms"): zeros,
        **{("statements", key): zeros for key in ("restatements", "sensor", "residual", "slack")},
    }
    if f"{_LEARNERS}rcae.steps" in stack:
        arrays["component.rcae", "seed"] = np.full(len(assets), settings["seed"], np.int64)
        arrays["component.rcae", "noise_threshold"] = zeros + float(settings["rcae"]["noise_threshold"])
    if f"{_LEARNERS}vmf.test" in stack:
        arrays["component.vmf", "test_rows"] = np.full(len(assets), settings["vmf"]["test_rows"])
        arrays["component.vmf", "measure_is_mean"] = np.full(len(assets), settings["vmf"]["measure"] == "mean")
    return arrays


def _statistics(model: dict[str, Any], stack: Arrays) -> dict[str, int | None]:
    """How many statistics each component has, in their order. Those of a plug-in were not recorded."""
    counts: dict[str, int | None] = {}
    counts |= {name: count for name, count in _STATISTICS.items() if f"{_LEARNERS}{name}.weight" in stack}
    if not model["borrowed"]:
        named = json.loads(model["settings"])["learners"]
        counts |= {name.rpartition(":")[2]: None for name in named if name not in _STATISTICS}
    if model["patterns"]:
        counts["fleet"] = 3
    return counts | {"change": 1}


def _entry(entry: dict[str, Any], stacks: dict[int, Arrays]) -> dict[str, Any]:
    def model(stored: dict[str, Any] | None) -> dict[str, Any] | None:
        if stored is None:
            return None
        number, place = stored["part"]
        return {
            "at": stored["part"],
            "settings": stored["settings"],
            "pattern_count": stored["patterns"],
            "pattern_digest": int(stacks[number]["model.digest"][place]),
            "borrowed": stored["borrowed"],
            "statistics": _statistics(stored, stacks[number]),
        }

    return {
        "alarms": entry["panel"] | {"unannounced": entry["unannounced"]},
        "sensors": entry["sensors"],
        "at": entry["clocks"],
        "warm_up_at": entry["warmup"],
        "warm_up_wanted": entry["warmup_wanted"],
        "model": model(entry["models"].get("model")),
        "before_accept": model(entry["models"].get("before_accept")),
    }
