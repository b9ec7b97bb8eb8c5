"""Takes a copy of the model that watches an asset."""

from stream_ad.errors import StreamAdError
from stream_ad.monitoring.cohorts.placement import ModelPlace
from stream_ad.monitoring.cohorts.resuming import ready_to_resume
from stream_ad.monitoring.cohorts.surveying import survey_sensors
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.models.cards import HistoryStretch, ModelCard
from stream_ad.monitoring.models.model_file import AssetModel
from stream_ad.monitoring.snapshots.packing import pack_model
from stream_ad.settings.changes import as_json
from stream_ad.settings.monitor import FITTING_SETTINGS


def check_export(fleet: Fleet, asset_id: int) -> ModelPlace:
    """Where an asset's model is. Raises `StreamAdError` if it has none that could watch by itself."""
    place = fleet.models.find(asset_id)
    if place is None or place.member.spec.borrowed:
        raise StreamAdError("the asset is still warming up, and has no model of its own yet")
    if place.cohort.is_taking_on(place.slot):
        raise StreamAdError("its model is taking on a change, and does not watch every sensor; export it after that")
    return place


def export_model(fleet: Fleet, asset_id: int) -> AssetModel:
    """The model as it is now, with the settings that it watches with."""
    place = check_export(fleet, asset_id)
    cohort, slot = place
    fitted_with = {key: getattr(place.member.spec.settings, key) for key in FITTING_SETTINGS}
    settings = fleet.assets.settings[asset_id].model_copy(update=fitted_with)
    described = dict(fleet.described.of(fleet.assets, asset_id))
    orders = fleet.orders.of(asset_id)
    trained = orders.card.periods if orders.model and orders.card else ()
    card = ModelCard(
        asset=fleet.assets.names[asset_id],
        origin="exported",
        watched=place.member.sensors,
        period_ms=cohort.instruments.period_ms[slot],
        settings=as_json(settings),
        periods=trained if trained and settings.frozen else (*trained, *_live_periods(fleet, asset_id)),
        sensors=survey_sensors(cohort, slot, settings.model_copy(update={"sensors": described})),
        notes=(f"It began as model {orders.model}.",) if orders.model else (),
    )
    return AssetModel(card, pack_model(ready_to_resume(place, settings, fleet.models.tools)))


def _live_periods(fleet: Fleet, asset_id: int) -> list[HistoryStretch]:
    """All that the asset has reported. The model has learnt from no more than that."""
    silence = fleet.silence
    if not silence.rows[asset_id]:
        return []
    start_ms, end_ms, rows = (int(each[asset_id]) for each in (silence.first_ms, silence.last_ms, silence.rows))
    return [HistoryStretch(start_ms=start_ms, end_ms=end_ms, rows=rows, why="live; it has learnt a part of these")]
