"""Results made by hand, for tests of what stores and sends them."""

import numpy as np

from stream_ad.alarms.commands import Command
from stream_ad.alarms.records import Alarm, Commissioning, Explanation, Transition
from stream_ad.results import Scores, Status
from stream_ad.storage.store import ChosenResults

T0 = 1_772_352_000_000  # 2026-03-01T08:00:00Z


def scores(seconds, score=0.5, *, assets=("pump",), sensors=("flow", "current"), alarm=False, **given):
    """The same rows for each of `assets`. A learner scores half of `score`, and sensors read 20 and expect 21."""
    times = np.tile(T0 + np.round(np.asarray(seconds) * 1000).astype(np.int64), len(assets))

    def column(values, dtype, *width):
        rows = np.broadcast_to(np.asarray(values, dtype), (len(seconds), *width))
        return np.concatenate([rows] * len(assets))

    combined = column(score, np.float32)
    return Scores(
        assets=list(assets),
        sensors=[tuple(sensors)] * len(assets),
        learner_names=("t2", "rcae"),
        owner=np.repeat(np.arange(len(assets)), len(seconds)),
        source=np.arange(len(times)),
        times_ms=times,
        status=column(given.get("status", Status.watching), np.uint8),
        progress=column(1, np.float32),
        mode=column(given.get("mode", 1), np.int8),
        learners=column(given["learners"], np.float32, 2) if "learners" in given else np.outer(combined, [1, 0.5]),
        score=combined,
        alarm=column(alarm, bool),
        change=column(given.get("change", False), bool),
        shares=column(1 / len(sensors), np.float32, len(sensors)),
        ranking=column(range(len(sensors)), np.int16, len(sensors)),
        actual=column(given.get("actual", 20), np.float64, len(sensors)),
        expected=column(given.get("expected", 21), np.float64, len(sensors)),
        described=dict.fromkeys(assets, given["described"]) if "described" in given else {},
    )


def chosen(*batches):
    """All the scores and sensors of these rows."""
    return ChosenResults(scores=list(batches), sensors=list(batches))


def transition(sequence, second=0, event="raised", *, asset="pump", kind="anomaly", since=0, announced=None, **alarm):
    """A transition of the alarm that began at the second `since`."""
    standing = {
        "id": f"{kind}-{since}",
        "state": "returned" if event == "cleared" else "unacknowledged",
        "active": event != "cleared",
        "raised_ms": T0 + since * 1000,
        "explanation": Explanation(message="flow is 4.1 below the expected 32.0", onset_ms=T0 + since * 1000),
    }
    return Transition(
        sequence=sequence,
        time_ms=T0 + second * 1000,
        event=event,
        announced=event in ("raised", "worsened", "sensor_joined") if announced is None else announced,
        alarm=Alarm(asset=asset, kind=kind, **{**standing, **alarm}),
    )


MODEL = "3fa9c1d2e4b5" + "0" * 52


def commissioned(sequence, second, action=None, *, alarm=None, event="applied", note="", now=None, **command):
    """An engineer's command or, with no action, a note. It carries `alarm`, or one that has never been raised."""
    alarm = alarm or Alarm(asset="pump", kind="anomaly")
    return Transition(
        sequence=sequence,
        time_ms=T0 + second * 1000,
        event=event if action else "noted",
        announced=False,
        alarm=alarm,
        command=action and Command(asset=alarm.asset, action=action, **command),
        note=note,
        commissioning=Commissioning(**now or {}),
    )
