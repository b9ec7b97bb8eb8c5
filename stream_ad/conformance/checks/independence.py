"""Checks that an asset's results depend on its own rows alone."""

from dataclasses import replace

import numpy as np

from stream_ad.conformance import plant
from stream_ad.conformance.breaches import CheckNotApplicable
from stream_ad.conformance.judgements import Judgements, require_same
from stream_ad.conformance.plant import PlantRows
from stream_ad.conformance.rig import ComponentRig, FittedCandidate

ACCEPTED_ROWS = 32
PADDING_STEP = 8  # an asset is padded to the next multiple of so many sensors


def batch_sizes_do_not_matter(fitted: FittedCandidate) -> None:
    rows = plant.with_gaps(fitted.days(0))
    at_once = fitted.rig().score(rows)
    require_same(at_once, fitted.rig().score(rows, at_a_time=1), "when each row comes in a call of its own")
    require_same(at_once, fitted.rig().score(rows, at_a_time=7), "when the rows come seven at a time")

    rig = fitted.rig()
    batch = rig.next_batch(rows)
    position = np.tile(np.arange(len(rows)), plant.ASSETS)
    early = position < 13 * batch.slots  # no row of the first asset, and more of each later one
    require_same(at_once, rig.score_batch(batch, [early, ~early]), "when the assets bring unequal numbers of rows")


def neighbours_do_not_matter(fitted: FittedCandidate) -> None:
    warm_up = plant.warm_up(fitted.sensors)
    rows = plant.with_gaps(fitted.days(0, 2))
    together = _watch_day_by_day(fitted.rig(), rows)
    alone = [
        _watch_day_by_day(fitted.fitted_on(warm_up.of_asset(asset)), rows.of_asset(asset))
        for asset in range(plant.ASSETS)
    ]
    require_same(together, Judgements.joined(alone, axis=0), "when the asset is fitted, scored and taught alone")

    rig = ComponentRig(fitted.candidate, fitted.sensors)
    rig.slots = rig.slots[::-1]
    rig.load(fitted.saved)
    require_same(together, _watch_day_by_day(rig, rows), "when the assets are in other slots")


def accepting_concerns_one_asset(fitted: FittedCandidate) -> None:
    accepted = plant.shifted(fitted.days(0), 10).between(0, ACCEPTED_ROWS)
    later = fitted.days(0).between(ACCEPTED_ROWS, 2 * ACCEPTED_ROWS)
    undisturbed = fitted.rig()
    undisturbed.score(accepted)
    usual = undisturbed.score(later)
    for asset in range(plant.ASSETS):
        rig = fitted.rig()
        rig.score(accepted)
        rig.accept(asset, accepted)
        after = rig.score(later)
        for own, usual_own in zip(after, usual, strict=True):
            own[asset] = usual_own[asset]  # only its results may change
        require_same(usual, after, f"once rows of asset {asset} have been accepted")


def loop_agrees_with_torch(fitted: FittedCandidate) -> None:
    in_loop = fitted.rig()
    if not getattr(in_loop.component, "uses_loop", False):
        raise CheckNotApplicable("it has no compiled loop beside a torch form")
    in_torch = ComponentRig(replace(fitted.candidate, torch_form=True), fitted.sensors)
    in_torch.load(fitted.saved)
    rows = plant.with_gaps(fitted.days(0, 2))
    rows.values[:, -20:, 0] += 10
    require_same(_watch_day_by_day(in_loop, rows), _watch_day_by_day(in_torch, rows), "in torch")


def padding_does_not_matter(fitted: FittedCandidate) -> None:
    sensors = fitted.sensors
    wider = FittedCandidate(fitted.candidate, PADDING_STEP * (sensors // PADDING_STEP + 1))
    shared = ComponentRig(fitted.candidate, sensors, assets=2 * plant.ASSETS)
    shared.load([fitted.saved[0], *wider.saved, *fitted.saved[1:]])  # one is there before the arrays widen
    narrow = [0, *range(1 + plant.ASSETS, 2 * plant.ASSETS)]

    rows = plant.with_gaps(fitted.days(0, 3))
    values = np.full((2 * plant.ASSETS, len(rows), wider.sensors), np.nan)
    values[narrow, :, :sensors] = rows.values
    values[1 : 1 + plant.ASSETS] = wider.days(0, 3).values
    statistics, shares, expected = _watch_day_by_day(shared, PlantRows(rows.times_ms, values))
    padded = Judgements(statistics[narrow], shares[narrow, :, :sensors], expected[narrow, :, :sensors])
    require_same(_watch_day_by_day(fitted.rig(), rows), padded, f"among assets of {wider.sensors} sensors")


def _watch_day_by_day(rig: ComponentRig, rows: PlantRows) -> Judgements:
    starts = range(0, len(rows), plant.DAY_ROWS)
    return Judgements.joined([rig.watch(rows.between(start, start + plant.DAY_ROWS)) for start in starts])
