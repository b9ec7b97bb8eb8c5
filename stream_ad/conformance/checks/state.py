"""Checks on what a learner keeps: that it is all saved, has a fixed size, and changes only when it should."""

from collections.abc import Sized

import numpy as np
import torch

from stream_ad.arrays import Flags
from stream_ad.conformance import plant
from stream_ad.conformance.breaches import ContractBreach, calling
from stream_ad.conformance.judgements import ROUNDING, Judgements, require_same
from stream_ad.conformance.rig import ComponentRig, FittedCandidate
from stream_ad.learners.component import BuiltIn, Component
from stream_ad.learners.plug_ins.adapter import LearnerAdapter
from stream_ad.learners.torch_component import ScaledRows, TorchComponent
from stream_ad.state import parts
from stream_ad.state.parts import Arrays

LESSON_DAYS = 3
LESSONS = 7  # with the warm-up, they make more rows than a river detector keeps


def saved_arrays_are_all_that_matters(fitted: FittedCandidate) -> None:
    original = fitted.fitted_on(plant.warm_up(fitted.sensors))
    tolerance = 0 if isinstance(original.component, BuiltIn) else ROUNDING
    restored = ComponentRig(fitted.candidate, fitted.sensors)
    restored.load(original.save())
    first_day = fitted.days(0)
    require_same(original.watch(first_day), restored.watch(first_day), "in a copy made after the warm-up", tolerance)

    original.watch(fitted.days(1, LESSON_DAYS), LESSONS)
    restored.slots = restored.slots[::-1]  # an asset may come back in a slot that another has used
    restored.load(original.save())
    last_days = [fitted.days(1 + LESSON_DAYS + day) for day in range(2)]
    continued = Judgements.joined([original.watch(day) for day in last_days])
    copied = Judgements.joined([restored.watch(day) for day in last_days])
    require_same(continued, copied, "in a copy made after much learning", tolerance)


def state_is_bounded(fitted: FittedCandidate) -> None:
    rig = fitted.rig()
    shapes = {key: array.shape for key, array in _saved_arrays(rig).items()}
    rig.watch(fitted.days(0))
    sizes = _attribute_sizes(rig.component)
    rig.watch(fitted.days(1, LESSON_DAYS), LESSONS)

    for key, array in _saved_arrays(rig).items():
        if array.shape != shapes.get(key):
            raise ContractBreach(f"the saved array `{key}` went from the shape {shapes.get(key)} to {array.shape}")
    for name, size in _attribute_sizes(rig.component).items():
        if size > sizes.get(name, size):
            raise ContractBreach(
                f"its attribute `{name}` grew from {sizes[name]:,} entries to {size:,} as rows came in"
            )


def scoring_learns_nothing(fitted: FittedCandidate) -> None:
    """What `score` writes to is memory, and what `learn` writes to is the model. No value may be both."""
    rig = fitted.rig()
    if isinstance(rig.component, TorchComponent):
        _require_pure_tensor_score(fitted)
    rows = fitted.days(0)
    at_first = _saved_arrays(rig)
    rig.score(rows)
    after_scoring = _saved_arrays(rig)
    rig.learn(rows)
    remembered = _changes(at_first, after_scoring)
    learnt = _changes(after_scoring, _saved_arrays(rig))
    for key in remembered.keys() & learnt.keys():
        if (remembered[key] & learnt[key]).any():
            raise ContractBreach(f"both `score` and `learn` changed the same values of `{key}`")


def untrusted_rows_are_not_learnt(fitted: FittedCandidate) -> None:
    partly_trusted = np.ones((plant.ASSETS, plant.DAY_ROWS), bool)
    for asset, trusted in enumerate(partly_trusted):
        trusted[20 * asset : 20 * asset + 40] = False
    lessons = [partly_trusted, np.zeros_like(partly_trusted)]

    results = []
    for error in (0, 30):
        rig = fitted.rig()
        for day, trusted in enumerate(lessons):
            rows = fitted.days(day).copy()
            rig.score(rows)
            rows.values[~trusted] += error
            rig.learn(rows, trusted)
        results.append(rig.score(fitted.days(len(lessons))))
    spared, shown = results
    require_same(spared, shown, "after `learn` was given other values in rows that were not trusted")


def _require_pure_tensor_score(fitted: FittedCandidate) -> None:
    """A score on tensors hands back what is to be remembered, and writes nothing itself."""
    rig = fitted.rig()
    component = rig.component
    assert isinstance(component, TorchComponent)
    batch = rig.next_batch(fitted.days(0))
    slots, scaled, imputed_std = (
        torch.tensor(array, device=component.shape.device)
        for array in (rig.slots, batch.by_asset(batch.scaled), batch.by_asset(batch.imputed_std))
    )
    before = _saved_arrays(rig)
    with calling("`score`"), torch.no_grad():
        component.score_tensors(slots, ScaledRows(scaled, imputed_std))
    for key, changed in _changes(before, _saved_arrays(rig)).items():
        if changed.any():
            raise ContractBreach(f"`score` changed `{key}` itself, and should return it in the verdict's `memory`")


def _saved_arrays(rig: ComponentRig) -> Arrays:
    return parts.export(rig.component, rig.slots.tolist())


def _changes(before: Arrays, after: Arrays) -> dict[str, Flags]:
    """Which values of each array differ. An array whose shape has changed is left to `state_is_bounded`."""
    return {
        key: ~np.isclose(array, after[key], rtol=0, atol=0, equal_nan=True)
        for key, array in before.items()
        if key in after and array.shape == after[key].shape
    }


def _attribute_sizes(component: Component) -> dict[str, int]:
    """The number of entries in each array or container among the attributes, whether it is saved or not."""
    holder = component.learner if isinstance(component, LearnerAdapter) else component
    return {name: _entries(value) for name, value in vars(holder).items()}


def _entries(value: object) -> int:
    if isinstance(value, (np.ndarray, torch.Tensor)):
        return int(np.prod(value.shape))
    if isinstance(value, dict):
        return len(value) + sum(map(_entries, value.values()))
    if isinstance(value, (list, tuple)):
        return len(value) + sum(map(_entries, value))
    return len(value) if isinstance(value, Sized) and not isinstance(value, str) else 0
