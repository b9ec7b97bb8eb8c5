"""Models to deploy, and a Watch that takes them."""

from functools import cache

from stream_ad import Settings
from stream_ad.monitoring.models.deployments import plan_deployments
from stream_ad.monitoring.models.model_file import ModelFile
from tests.plants import Watch, plant, time_of

VALUES = plant(9000)
LEARNT = 1500


@cache
def learnt_model():
    """The model of a pump that has seen the first rows of `VALUES`."""
    return Watch(VALUES[:LEARNT]).monitor.export_model("pump")


def deployment(model=None, asset="pump", config=None, **choices):
    model = model or learnt_model()
    file = ModelFile({model.card.asset: model})
    [planned] = plan_deployments(file, config or Settings(), assets=[asset], source=model.card.asset, **choices)
    return planned


def deploy(watch, planned=None, **choices):
    """The journal's first entry for the deployment."""
    planned = planned or deployment(**choices)
    transitions = watch.monitor.apply(planned.command, time_of(watch.rows - 1), planned.model_bytes)
    watch.transitions += transitions
    return transitions[0]


def with_step(values, first, sensor=0, size=6.0):
    stepped = values.copy()
    stepped[first:, sensor] += size
    return stepped


def restarted(watch, **monitor):
    """Another Watch that goes on from this one's snapshot."""
    successor = Watch(**monitor)
    successor.notes = successor.monitor.restore(watch.monitor.snapshot())
    successor.rows = watch.rows
    return successor
