"""Snapshots: everything that determines the results of some assets, as plain arrays and JSON.

The bytes are `SADS`, the format's version in two bytes, the SHA-256 of the rest, and a safetensors file. Its array
`index` holds the JSON; the others are named `<stack>/<path>`, and hold one part of the state of one or more assets.
"""

import hashlib
import struct
from collections import defaultdict
from typing import Any, Literal, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, TypeAdapter

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.errors import StreamAdError
from stream_ad.learners.catalogue import BUILT_IN
from stream_ad.monitoring.actions import LEARNT_KINDS
from stream_ad.monitoring.asset import SavedModel, WarmUp
from stream_ad.monitoring.commissioning import SHAPING, outdated
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.model import Design
from stream_ad.monitoring.quarantine import MARGIN
from stream_ad.results import Status
from stream_ad.settings.monitor import MonitorSettings

MAGIC, VERSION = b"SADS", 1
HEADER = struct.Struct(">4sH32s")

Arrays = dict[str, NDArray[Any]]


class Part(NamedTuple):
    stack: int
    place: int  # along the first axis of that stack's arrays


class StoredModel(BaseModel):
    part: Part
    settings: str  # those that shaped it, as JSON
    patterns: int
    borrowed: bool

    @classmethod
    def of(cls, design: Design, part: Part) -> "StoredModel":
        settings = design.settings.model_dump_json(include={*SHAPING})
        return cls(part=part, settings=settings, patterns=design.patterns, borrowed=design.borrowed)


class Entry(BaseModel):
    panel: AssetAlarms
    sensors: tuple[str, ...]
    unannounced: dict[Kind, Finding]
    clocks: Part
    warmup: Part | None
    warmup_wanted: bool
    models: dict[Literal["model", "before_accept"], StoredModel]


INDEX = TypeAdapter(list[Entry])


def save(fleet: Fleet, numbers: list[int]) -> bytes:
    stacks, models = [fleet.clocks.export(numbers)], dict[int, StoredModel]()
    for key in dict.fromkeys(filter(None, fleet.cohort_key[numbers].tolist())):
        cohort, members = fleet.cohort(key), [number for number in numbers if fleet.cohort_key[number] == key]
        models |= {number: StoredModel.of(cohort.design, Part(len(stacks), at)) for at, number in enumerate(members)}
        stacks.append(cohort.export(fleet.seat[members].tolist()))

    def alone(arrays: Arrays) -> Part:
        stacks.append({path: array[None] for path, array in arrays.items()})
        return Part(len(stacks) - 1, 0)

    entries = []
    for place, number in enumerate(numbers):
        asset, warmup = fleet.occupant(number), fleet.occupant(number).warmup
        entry = Entry(
            panel=asset.panel,
            sensors=asset.sensors,
            unannounced=asset.unannounced,
            clocks=Part(0, place),
            warmup=alone({"times_ms": warmup.times_ms[: warmup.rows], "values": warmup.values[: warmup.rows]})
            if warmup
            else None,
            warmup_wanted=bool(warmup and warmup.wanted),
            models={"model": models[number]} if number in models else {},
        )
        if asset.before_accept:
            entry.models["before_accept"] = StoredModel.of(
                asset.before_accept.design, alone(asset.before_accept.arrays)
            )
        entries.append(entry)
    arrays = {f"{stack}/{path}": array for stack, each in enumerate(stacks) for path, array in each.items()}
    body = safetensors.numpy.save(arrays | {"index": np.frombuffer(INDEX.dump_json(entries), np.uint8)})
    return HEADER.pack(MAGIC, VERSION, hashlib.sha256(body).digest()) + body


def restore(fleet: Fleet, snapshot: bytes) -> list[str]:
    """Everything is read and checked before the first asset is touched."""
    arrays = _unpack(snapshot)
    entries = INDEX.validate_json(arrays.pop("index").tobytes())
    stacks: dict[int, Arrays] = defaultdict(dict)
    for key, array in arrays.items():
        stack, path = key.split("/", 1)
        stacks[int(stack)][path] = array

    def read(part: Part) -> Arrays:
        return {path: array[part.place, ...] for path, array in stacks[part.stack].items()}

    checked = []
    for entry in entries:
        settings = fleet.settings.for_asset(entry.panel.asset)
        checked.append({name: _model(fleet, settings, each, read(each.part)) for name, each in entry.models.items()})

    notes = []
    for entry, models in zip(entries, checked, strict=True):
        name = entry.panel.asset
        if name in fleet.numbers:
            fleet.dismiss(fleet.numbers[name])
        number = fleet.admit(name)
        asset = fleet.occupant(number)
        asset.panel, asset.sensors, asset.unannounced = entry.panel, entry.sensors, entry.unannounced
        asset.before_accept, asset.warmup = models.get("before_accept"), None
        fleet.clocks.load(number, read(entry.clocks))
        if entry.warmup:
            gathered = read(entry.warmup)
            asset.warmup = WarmUp(
                entry.warmup_wanted, len(gathered["times_ms"]), gathered["times_ms"], gathered["values"]
            )
        if model := models.get("model"):
            fleet.load_model(number, model)
            if not model.design.borrowed and (changed := outdated(fleet, number)):
                asset.warmup = asset.warmup or WarmUp()
                asset.warmup.wanted = True
                notes.append(
                    f"{name}: the setting of {', '.join(changed)} has changed, so its model is learnt again from"
                    f" {asset.settings.warmup} healthy rows; the former one watches until then"
                )
        elif "model" in models:
            asset.warmup, fleet.clocks.status[number] = WarmUp(), Status.warming_up
            asset.unannounced = {kind: Finding(kind, "cleared") for kind in LEARNT_KINDS}
            notes.append(f"{name}: a plug-in learner has been removed, so it warms up again")
        fleet.mirror(number)
    return notes


def _unpack(snapshot: bytes) -> Arrays:
    if len(snapshot) < HEADER.size or not snapshot.startswith(MAGIC):
        raise StreamAdError("this is not a snapshot, or only the first few bytes of one")
    _, version, checksum = HEADER.unpack_from(snapshot)
    if version > VERSION:
        raise StreamAdError(f"the snapshot has format {version}, newer than this release's {VERSION}; upgrade")
    body = snapshot[HEADER.size :]
    if version < 1 or hashlib.sha256(body).digest() != checksum:
        raise StreamAdError("the snapshot is damaged or was only half written: its checksum does not match")
    return safetensors.numpy.load(body)


def _model(fleet: Fleet, present: MonitorSettings, stored: StoredModel, arrays: Arrays) -> SavedModel | None:
    """A stored model keeps the settings that shaped it, and takes the present ones for the rest.

    It is dropped if it has a plug-in that the present settings do not name, since a snapshot must not load code.
    """
    former = MonitorSettings.model_validate_json(stored.settings)
    if not set(former.learners) <= {*BUILT_IN, *present.learners}:
        return None
    settings = present.model_copy(update={key: getattr(former, key) for key in SHAPING})
    arrays = _added_within_format_1(arrays) | arrays
    saved = SavedModel(Design(len(arrays["columns"]), settings, stored.patterns, stored.borrowed), arrays)
    if not fleet.can_seat(saved):
        raise StreamAdError("the snapshot's arrays do not fit the learners that its settings name")
    return saved


def _added_within_format_1(arrays: Arrays) -> Arrays:
    """Stand-ins for the arrays that the first release did not save. Its quarantine shows where an alarm last was."""
    unknown = ("cleared_ms", "restatements", "stated_sensor", "stated_gap", "stated_slack")
    ended = np.maximum(arrays["quarantine.trusted_from"] - MARGIN + 1, 0)
    return {"incidents.ended": np.asarray(ended)} | {f"incidents.{name}": np.zeros(()) for name in unknown}
