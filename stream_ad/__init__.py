"""Streaming anomaly monitor for industrial plants. `__all__` is the whole public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING

from stream_ad.alarms.commands import Command
from stream_ad.alarms.records import Transition
from stream_ad.errors import StreamAdError
from stream_ad.producer import Producer, Row, TagValue, Waveform
from stream_ad.readings import Readings
from stream_ad.results import Results, Status
from stream_ad.settings import Settings

__all__ = [
    "Batch",
    "BatchVerdict",
    "Command",
    "Component",
    "DirectionalChange",
    "HotellingT2",
    "Learner",
    "Monitor",
    "Producer",
    "Readings",
    "Results",
    "RobustAutoencoder",
    "Row",
    "ScaledRows",
    "Settings",
    "Shape",
    "Status",
    "StreamAdError",
    "TagValue",
    "Transition",
    "Verdict",
    "WarmUpBatch",
    "Waveform",
    "likelihood_compensation",
    "saved",
]

if TYPE_CHECKING:
    from stream_ad.compensation.method import likelihood_compensation
    from stream_ad.detectors import DirectionalChange, HotellingT2, RobustAutoencoder
    from stream_ad.learners.batch import Batch, WarmUpBatch
    from stream_ad.learners.component import BatchVerdict, Component, Shape
    from stream_ad.learners.plug_ins.learner import Learner
    from stream_ad.learners.torch_component import ScaledRows, Verdict
    from stream_ad.monitoring.monitor import Monitor
    from stream_ad.state.parts import saved
else:
    # These import torch or scipy, which take seconds, and which a producer or `--help` never needs.
    _LAZY = {
        **dict.fromkeys(["DirectionalChange", "HotellingT2", "RobustAutoencoder"], "stream_ad.detectors"),
        **dict.fromkeys(["Batch", "WarmUpBatch"], "stream_ad.learners.batch"),
        **dict.fromkeys(["BatchVerdict", "Component", "Shape"], "stream_ad.learners.component"),
        **dict.fromkeys(["ScaledRows", "Verdict"], "stream_ad.learners.torch_component"),
        "Learner": "stream_ad.learners.plug_ins.learner",
        "saved": "stream_ad.state.parts",
        "Monitor": "stream_ad.monitoring.monitor",
        "likelihood_compensation": "stream_ad.compensation.method",
    }

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LAZY[name]), name)

    def __dir__():
        return sorted({*globals(), *_LAZY})
