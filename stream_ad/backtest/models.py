"""The trained models that a backtest deploys, before each asset's first row."""

from pathlib import Path

import numpy as np

from stream_ad.errors import StreamAdError
from stream_ad.monitoring.models.deployments import Deployment, misfit, plan_deployments
from stream_ad.monitoring.models.model_file import AssetModel, ModelFile
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.track import Track
from stream_ad.settings import Settings
from stream_ad.wording import listed

SAMPLED_ROWS = 5000


class TriedModels:
    """Each recorded asset gets its own model from a file, or all get that of the asset `source`."""

    def __init__(
        self, recordings: Recordings, path: Path, file: ModelFile, source: str | None, frozen: bool | None
    ) -> None:
        """Raises `StreamAdError` if no asset has a model, or if a model does not suit its asset."""
        self.path = path
        self._recordings = recordings
        self._file = file
        self._source = source
        self._frozen = frozen
        if source is not None and source not in file.models:
            raise StreamAdError(f"{path} has no model of {source!r}, only of {listed(file.models)}")
        self.by_asset: dict[str, AssetModel] = {
            asset: file.models[source or asset] for asset in recordings.assets if (source or asset) in file.models
        }
        if not self.by_asset:
            raise StreamAdError(
                f"{path} has models of {listed(file.models)}, and the recordings are of {listed(recordings.assets)};"
                " to start an asset with another's model, name that one with --from-asset"
            )
        for asset, model in self.by_asset.items():
            track = recordings.assets[asset]
            reason = misfit(model.card, track.sensors, track.survey.period_ms)
            if reason and misfit(model.card, track.sensors, _period_of_values_ms(track)):
                raise StreamAdError(f"{asset}: {reason}")

    def deployment(self, asset: str, settings: Settings) -> Deployment:
        """Just what `stream-ad model deploy` would send, dated at the asset's first row."""
        [planned] = plan_deployments(
            self._file, settings, assets=[asset], source=self._source, frozen=self._frozen, reason=str(self.path)
        )
        first_ms = self._recordings.assets[asset].spool.start_ms
        return planned._replace(command=planned.command.model_copy(update={"id": "model", "issued_ms": first_ms}))

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if without := [asset for asset in self._recordings.assets if asset not in self.by_asset]:
            warnings.append(f"{self.path} has no model of {listed(without)}, so a warm-up came first")
        if seen := [asset for asset in self.by_asset if self._has_learnt_its_rows(asset)]:
            warnings.append(
                f"the model of {listed(seen)} has learnt some of these rows, which flatters it; begin later with --from"
            )
        return warnings

    def _has_learnt_its_rows(self, asset: str) -> bool:
        card, spool = self.by_asset[asset].card, self._recordings.assets[asset].spool
        overlaps = (period.start_ms <= spool.end_ms and spool.start_ms <= period.end_ms for period in card.periods)
        return card.asset == asset and any(overlaps)


def _period_of_values_ms(track: Track) -> float:
    """The usual time between a recording's first rows that have a value. A model never sees the others."""
    first = next(track.chunks(SAMPLED_ROWS))
    steps_ms = np.diff(np.unique(first.times_ms[~np.isnan(first.values).all(1)])).astype(float)
    return float(np.median(steps_ms)) if len(steps_ms) else track.survey.period_ms or 0
