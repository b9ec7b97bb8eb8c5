"""Writes pysparkplug.json. Run it in an environment of its own, with pysparkplug 0.6.1, which needs an older paho.

Unlike Tahu's JavaScript it writes negative integers in their own width, leaves the types out of data, and has arrays.
"""

import json
from pathlib import Path

from pysparkplug import DataType, DBirth, DData, Metric

T = 1_772_352_000_000
METRICS = {  # by name: the type, the value at birth, and the value a second later
    "int8": (DataType.INT8, -1, -128),
    "int16": (DataType.INT16, -1, -32_768),
    "int32": (DataType.INT32, -1, -(2**31)),
    "int64": (DataType.INT64, -1, -(2**40)),
    "uint32": (DataType.UINT32, 0, 2**32 - 1),
    "phases": (DataType.FLOAT_ARRAY, (1.1, 2.2, 3.3), (4.4, 5.5)),
    "offsets": (DataType.INT16_ARRAY, (-1, 2), (-300, 400)),
    "valves": (DataType.BOOLEAN_ARRAY, (True, False, False), (False, True, True)),
    "wave": (DataType.INT8_ARRAY, (0,) * 40, tuple(range(40))),
}

born = [Metric(T, name, kind, value=first, alias=n) for n, (name, (kind, first, _)) in enumerate(METRICS.items())]
changed = [Metric(T + 1000, None, kind, value=later, alias=n) for n, (kind, _, later) in enumerate(METRICS.values())]
payloads = {"birth": DBirth(T, 1, tuple(born)), "data": DData(T + 1000, 2, tuple(changed))}
encoded = {name: payload.encode().hex() for name, payload in payloads.items()}
Path(__file__).with_name("pysparkplug.json").write_text(json.dumps(encoded, indent=1) + "\n")
