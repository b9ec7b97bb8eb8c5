"""The words that messages use for their keys. All are in lower case, and in order of preference."""

import re
from collections.abc import Iterable
from enum import IntEnum


def by_lower_case(document: Iterable[str]) -> dict[str, str]:
    """An object's keys as they are written, by their lower case. The readers call this `written`."""
    return {key.lower(): key for key in document}


def _words(text: str) -> tuple[str, ...]:
    """Each word, and where it has a `_`, also the spellings without it, with a hyphen and with a space."""
    return tuple(dict.fromkeys(word.replace("_", joint) for word in text.split() for joint in ("_", "", "-", " ")))


def _ids_of(nouns: str) -> tuple[str, ...]:
    return _words(" ".join(f"{noun}_{end}" for noun in nouns.split() for end in ("id", "name", "no", "number")))


class Certainty(IntEnum):
    """How surely two values of a key belong to two series."""

    POSSIBLE = 1  # it may as well name a recipe or a workpiece
    LIKELY = 2  # it may as well number the messages
    SURE = 3


def _ranked(sure: tuple[str, ...], likely: tuple[str, ...], possible: tuple[str, ...]) -> dict[str, Certainty]:
    ranked: dict[str, Certainty] = {}
    for certainty, words in zip(reversed(Certainty), (sure, likely, possible), strict=True):
        for word in words:
            ranked.setdefault(word, certainty)
    return ranked


TIMES = ("timestamp_ms", "timestamp", "time", "ts", "t_stamp", "datetime")
# These count only where the value is plainly a time: in the objects of a list, or as a datetime from Avro.
OTHER_TIMES = _words(
    "timestamp_ms time_stamp date_time t source_timestamp event_time event_timestamp measured_at observed_at "
    "recorded_at sampled_at sample_time reading_time measurement_time timestamp_utc time_utc _time @timestamp epoch "
    "unix_time origin date dt created_at received_at enqueued_time enqueued_time_utc "
    "reading_timestamp measurement_timestamp sample_timestamp"
)
TIME_LISTS = ("times", "timestamps")

_MACHINES = "pump motor fan compressor turbine inverter boiler chiller robot press tank well engine generator vehicle"
DEVICES = _ranked(
    sure=_ids_of("device dev machine asset equipment thing meter sensor")
    + _words("device dev_eui device_eui imei connection_device_id iothub_connection_device_id"),
    likely=_words("machine equipment asset node station sensor meter thing id mac mac_address tag tag_name")
    + _words("topic subject entity_id")
    + _ids_of(f"node station unit slave client plc controller {_MACHINES}"),
    possible=_words(f"name serial serial_number sn uid location site plant line room host source src {_MACHINES}")
    + _words("gateway hostname address slave entity")
    + _ids_of("gateway location site plant line room host source src server"),
)

NAMES = ("tag", "sensor", "name")  # of a single value, wherever it stands
# In an object with one `value`, these tell what was measured.
SENSORS = _ranked(
    sure=_ids_of("tag sensor metric variable parameter point channel property resource signal entity")
    + _words("tag_path sensor_type metric measurement variable parameter point channel property signal quantity"),
    likely=NAMES + _words("display_name key path field node_id type id register address"),
    possible=("label",),
)
SENSOR_IDS = tuple(word for word in SENSORS if word.startswith("sensor"))
PARTS = _words("phase axis channel ch index idx zone port")  # of one device

# Under other keys than these a number is a measurement, as in `"pump": 1` or `"signal": -67`.
NUMBERING = re.compile(r".*(id|no|number|eui|imei)|device|node|station|slave|address|register|serial|sn|ch|channel")

# Objects that may hold the name of the device which the whole message is from.
DEVICE_OBJECTS = frozenset(_words("device machine asset equipment thing device_info"))
ENVELOPES = DEVICE_OBJECTS | frozenset(
    _words("header headers meta metadata system_properties annotations tags labels data payload body d source topic")
    + _words("after state reported")  # Debezium's row, and the shadow of a device at AWS
)

# Keys of lists. A wrapper says nothing of its contents, and so is no part of their names.
WRAPPERS = frozenset(
    _words(
        "data d values vals value tags readings measurements measures metrics sensors points data_points items records "
        "samples results entries events messages telemetry payload body list batch rows variables signals parameters "
        "params properties fields observations tag_data tag_list tag_values sensor_data series history"
    )
)
DEVICE_LISTS = frozenset(_words("devices device device_list machines assets equipment things nodes slaves stations"))
DEVICE_LISTS |= {f"{noun}s" for noun in _MACHINES.split()}
PART_LISTS = frozenset(_words("meters emeters phases channels relays inputs outputs axes zones strings cells"))
