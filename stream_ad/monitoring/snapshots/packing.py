"""One model alone in the format of a snapshot, as a model file holds it. It is upgraded just as a snapshot is."""

import numpy as np
from safetensors import SafetensorError

from stream_ad.errors import StreamAdError
from stream_ad.monitoring.cohorts.cohort import CohortTools
from stream_ad.monitoring.cohorts.saved_model import SavedModel, with_columns
from stream_ad.monitoring.snapshots.entries import ModelEntry, StackPlace
from stream_ad.monitoring.snapshots.upgrading import ModelUpgrader
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.snapshot_file import SnapshotContents, one_asset, pack, stack_of_one, unpack


def pack_model(model: SavedModel) -> bytes:
    """Its sensors are numbered in its own order, since another asset may report them in any."""
    alone = with_columns(model, np.arange(model.spec.sensors))
    entry = ModelEntry.of(alone.spec, alone.statistics, StackPlace(0, 0))
    return pack(SnapshotContents([entry.model_dump(mode="json")], [stack_of_one(alone.parts)]))


def unpack_model(packed: bytes, tools: CohortTools, configured: MonitorSettings) -> SavedModel:
    """Raises `StreamAdError` if it is damaged, or needs a plug-in that the `configured` settings do not name."""
    upgrader = ModelUpgrader(tools)
    try:
        [entry], [stack] = unpack(packed)
        model = upgrader.upgrade(ModelEntry.model_validate(entry), one_asset(stack, 0), configured)
    except (SafetensorError, ValueError, LookupError, TypeError) as error:
        raise StreamAdError(f"the model is damaged: {error}") from error
    if model is None:
        raise StreamAdError("the model has a plug-in learner that monitor.learners does not name for this asset")
    if lacking := upgrader.lacking(model):
        raise StreamAdError(f"the model has no usable state for {', '.join(lacking)}; train it again")
    return model
