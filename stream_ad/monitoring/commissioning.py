"""From a warm-up to a model: borrowed from the fleet's patterns after a few rows, and the asset's own at its end."""

import logging
from collections import defaultdict

import numpy as np

from stream_ad.alarms.findings import Finding
from stream_ad.learners.membership import FIRST_ROWS
from stream_ad.monitoring import stops
from stream_ad.monitoring.asset import Asset
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.model import Design
from stream_ad.monitoring.sheet import Sheet

log = logging.getLogger(__name__)

SHAPING = ("warmup", "learners", "seed", "t2", "rcae", "vmf")  # the settings that a model is built with


def rows_to_next_model(asset: Asset) -> int:
    assert asset.warmup
    if asset.settings.patterns and asset.warmup.rows < FIRST_ROWS:
        return FIRST_ROWS - asset.warmup.rows
    return max(asset.settings.warmup - asset.warmup.rows, 1)


def outdated(fleet: Fleet, number: int) -> list[str]:
    """The settings that have changed since the asset's model was learnt. For a borrowed one, all."""
    settings, place = fleet.occupant(number).settings, fleet.place(number)
    assert place
    (cohort, slot), patterns = place, fleet.patterns(settings)
    design = cohort.design
    changed = [key for key in SHAPING if design.borrowed or getattr(design.settings, key) != getattr(settings, key)]
    return changed + ["patterns"] * bool(cohort.model.digest[slot] != (patterns.digest if patterns else 0))


def join_fleet(fleet: Fleet, number: int) -> None:
    """Let its fleet's patterns watch an asset, while its warm-up goes on."""
    asset = fleet.occupant(number)
    warmup, patterns = asset.warmup, fleet.patterns(asset.settings)
    assert warmup
    assert patterns
    values = warmup.values[: warmup.rows, : len(asset.sensors)]
    columns = np.flatnonzero(np.isin(asset.sensors, patterns.sensors) & ~np.isnan(values).all(0))
    if not len(columns):
        log.warning(
            "%r has none of the sensors in %s, so it waits for its warm-up", asset.name, asset.settings.patterns
        )
        return
    cohort, slot = fleet.reseat(number, columns, Design(len(columns), asset.settings, len(patterns.means), True))
    cohort.borrow(slot, values[:, columns], warmup.times_ms[: warmup.rows], patterns)
    fleet.mirror(number)


def commission(fleet: Fleet, sheet: Sheet, ready: dict[int, int]) -> None:
    """Fit the models of the assets whose warm-ups end at the given rows."""
    alike, modes = defaultdict(list), {}
    for number, row in ready.items():
        asset, place = fleet.occupant(number), fleet.place(number)
        warmup, asset.warmup = asset.warmup, None
        assert warmup
        columns, patterns = warmup.reporting(), fleet.patterns(asset.settings)
        if place:
            old, slot = place
            if not warmup.wanted and np.isin(columns, old.columns[slot]).all():
                continue
            if not old.design.borrowed:
                former = old.model.baseline.known_modes(slot)
                known = np.full((len(former), len(asset.sensors)), np.nan)
                known[:, old.columns[slot]] = former
                modes[number] = known[:, columns]
            sheet.findings += [(row, Finding(kind, "cleared")) for kind in ("stuck_sensor", "drifted_baseline")]
        stops.check_sensors(asset)
        _, slot = fleet.reseat(
            number, columns, Design(len(columns), asset.settings, len(patterns.means) if patterns else 0)
        )
        rows = slice(warmup.rows - asset.settings.warmup, warmup.rows)
        alike[int(fleet.cohort_key[number])].append((slot, warmup.values[rows], columns, warmup.times_ms[rows]))
    for key, members in alike.items():
        cohort = fleet.cohort(key)
        most, patterns = cohort.fitted_at_once, fleet.patterns(cohort.design.settings)
        for piece in (members[first : first + most] for first in range(0, len(members), most)):
            slots, times_ms = np.array([each[0] for each in piece]), np.stack([each[3] for each in piece])
            values = np.stack([gathered[:, columns] for _, gathered, columns, _ in piece])
            cohort.fit(slots, values, times_ms, patterns)
    for number, known in modes.items():
        fleet.cohort(int(fleet.cohort_key[number])).model.baseline.inherit_modes(int(fleet.seat[number]), known)
    for number in ready:
        fleet.mirror(number)
