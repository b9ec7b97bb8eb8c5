"""Makes the commands that deploy a model file. A backtest and a live deployment both use them, and so agree."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from stream_ad.alarms.commands import Command
from stream_ad.clock import now_ms
from stream_ad.errors import StreamAdError
from stream_ad.monitoring.models.cards import ModelCard
from stream_ad.monitoring.models.model_file import AssetModel, ModelFile
from stream_ad.monitoring.models.periods import is_same_period
from stream_ad.settings import Settings
from stream_ad.settings.changes import LEARNT_WITH, as_json, changed, spelt_out_for
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.wording import duration, listed


class Deployment(NamedTuple):
    """One asset's command, and the model file that travels with it."""

    command: Command
    model_bytes: bytes
    card: ModelCard  # as it travels, with the settings that the model is to watch with
    warnings: tuple[str, ...] = ()


def plan_deployments(
    file: ModelFile,
    settings: Settings,
    *,
    assets: Sequence[str] = (),
    source: str | None = None,
    frozen: bool | None = None,
    user: str = "",
    reason: str = "",
) -> list[Deployment]:
    """A deployment for each of these assets, or for all that the file has. Each gets its own model, or the `source`'s.

    A model watches with the settings that it was trained with. The keys that `settings` spell out are laid over them.
    """
    if source is not None and not assets:
        raise StreamAdError(f"name the assets that the model of {source} is to start, with --asset")
    deployments = []
    for asset in dict.fromkeys(assets or file.models):
        model = _model_of(file, source or asset)
        deployments.append(_deployment(model, asset, settings, frozen, user, reason))
    return deployments


def _model_of(file: ModelFile, asset: str) -> AssetModel:
    if asset not in file.models:
        raise StreamAdError(
            f"the model file has no asset {asset!r}, only {listed(file.models)}; "
            "to start an asset with another's model, name that one with --from-asset"
        )
    return file.models[asset]


def _deployment(
    model: AssetModel, asset: str, settings: Settings, frozen: bool | None, user: str, reason: str
) -> Deployment:
    trained = model.card.own_settings()
    spelt_out = spelt_out_for(settings, asset) | ({} if frozen is None else {"frozen": frozen})
    overrides = {key: value for key, value in spelt_out.items() if key not in LEARNT_WITH}
    wanted = changed(trained, spelt_out)
    unheeded = [key for key in LEARNT_WITH if key != "warmup" and getattr(wanted, key) != getattr(trained, key)]
    warning = f"{asset}: the model keeps the {listed(unheeded)} that it was trained with; train again to change that"

    watching = changed(trained, overrides)
    card = model.card.model_copy(update={"settings": as_json(watching)})
    model_bytes = ModelFile({card.asset: replace(model, card=card)}).to_bytes()
    if len(model_bytes) > settings.limits.model_bytes:
        raise StreamAdError(too_large(len(model_bytes), settings))
    command = Command(
        asset=asset,
        action="deploy",
        issued_ms=now_ms(),
        model=hashlib.sha256(model_bytes).hexdigest(),
        settings=_for_the_journal(watching, trained) or None,
        user=user,
        reason=reason,
    )
    return Deployment(command, model_bytes, card, (warning,) if unheeded else ())


def misfit(card: ModelCard, sensors: Collection[str], period_ms: float | None) -> str | None:
    """Why a model cannot watch an asset that reports these sensors so often, if it cannot."""
    if lacking := [sensor for sensor in card.watched if sensor not in sensors]:
        return f"the model is for other sensors: the asset has no {listed(lacking)}, but has {listed(sensors)}"
    if period_ms and not is_same_period(period_ms, card.period_ms):
        learnt, given = duration(card.period_ms), duration(period_ms)
        return f"the model has learnt a row every {learnt}, but the asset has one every {given}"
    return None


def too_large(model_bytes: int, settings: Settings) -> str:
    """Why a model of this size is refused."""
    return f"the model has {model_bytes:,} bytes, more than limits.model_bytes, {settings.limits.model_bytes:,}"


def _for_the_journal(watching: MonitorSettings, trained: MonitorSettings) -> dict[str, Any]:
    """The keys that differ from the training's, without the table of sensors, which can be long."""
    before = as_json(trained)
    return {key: value for key, value in as_json(watching).items() if key != "sensors" and value != before.get(key)}
