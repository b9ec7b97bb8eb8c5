"""Checks that a learner sees a plain fault, names its sensor, and gets used to what it is taught.

Each compares two runs on the same rows, so none depends on the scale of a learner's statistics.
"""

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.conformance import plant
from stream_ad.conformance.breaches import CheckNotApplicable, ContractBreach
from stream_ad.conformance.judgements import Judgements
from stream_ad.conformance.plant import PlantRows
from stream_ad.conformance.rig import FittedCandidate
from stream_ad.learners.catalogue import Purpose

FAULT = 8  # standard deviations
LEAST_RISE = 1.5  # times its healthy mean, to which a fault must raise some statistic
LEAST_OF_TWO = 0.25  # of the blame, which the faulty one of two sensors must get
LESSON_DAYS = 3
LESSONS = 8


def fault_raises_the_score(fitted: FittedCandidate) -> None:
    healthy = _means(fitted.rig().score(fitted.days(0)), "statistics")
    faulty = _means(fitted.rig().score(_with_plain_fault(fitted, fitted.days(0))), "statistics")
    rises = (faulty / np.maximum(healthy, 1e-30)).max(1)
    moved = "one sensor" if _is_built_in(fitted) or fitted.sensors <= 2 else "every second sensor"
    for asset, rise in enumerate(rises):
        if rise <= LEAST_RISE:
            raise ContractBreach(
                f"with {moved} of asset {asset} too high by {FAULT} standard deviations for a day,"
                f" no statistic rose to more than {rise:.2f} times its healthy mean"
            )


def faulty_sensor_is_blamed(fitted: FittedCandidate) -> None:
    """A broken relation between just two sensors does not tell which has moved, so those may share the blame."""
    means = _means(fitted.rig().score(plant.shifted(fitted.days(0), FAULT)), "shares") + 1e-30
    for asset, sensor in enumerate(plant.faulty_sensors(fitted.sensors)):
        shares = means[asset] / means[asset].sum()
        others = np.delete(shares, sensor)
        is_blamed = shares[sensor] >= LEAST_OF_TWO if fitted.sensors <= 2 else shares[sensor] > others.max()
        if not is_blamed:
            raise ContractBreach(
                f"sensor {sensor} of asset {asset} was too high by {FAULT} standard deviations for a day, and got"
                f" {shares[sensor]:.0%} of the blame, while another got {others.max():.0%}"
            )


def learning_lessens_surprise(fitted: FittedCandidate) -> None:
    recipe = fitted.candidate.recipe(fitted.sensors)
    if recipe and recipe.purpose is Purpose.change:
        raise CheckNotApplicable("it compares rows with their own past, and has nothing to learn")
    rows = _with_plain_fault(fitted, fitted.days(0, LESSON_DAYS))
    taught = fitted.rig()
    taught.watch(rows, LESSONS)
    untaught = fitted.rig()
    untaught.score(rows)
    last_day = _with_plain_fault(fitted, fitted.days(LESSON_DAYS))
    with_lessons = _means(taught.score(last_day), "statistics").sum(1)
    without = _means(untaught.score(last_day), "statistics").sum(1)
    for asset in range(plant.ASSETS):
        if with_lessons[asset] >= without[asset]:
            raise ContractBreach(
                f"after learning {LESSONS * len(rows):,} shifted rows of asset {asset}, its statistics add up to"
                f" {with_lessons[asset]:.4g} a row, against {without[asset]:.4g} without them"
            )


def _with_plain_fault(fitted: FittedCandidate, rows: PlantRows) -> PlantRows:
    """A built-in learner must see one sensor move. A plug-in may look at only some, as a forest does, so half move."""
    return plant.shifted(rows, FAULT, every_second=not _is_built_in(fitted))


def _is_built_in(fitted: FittedCandidate) -> bool:
    recipe = fitted.candidate.recipe(fitted.sensors)
    return recipe is not None and recipe.built_in


def _means(judgements: Judgements, field: str) -> Floats:
    """`[asset, column]`: the means of a field over the rows that were judged."""
    for asset, judged in enumerate(judgements.judged):
        if not judged.any():
            raise ContractBreach(f"it declined every row of asset {asset} for a whole day")
    means: Floats = np.nanmean(getattr(judgements, field), axis=1)
    return means
