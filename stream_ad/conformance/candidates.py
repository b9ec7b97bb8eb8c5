"""What is checked: a learner by its name, made just as the Monitor makes it."""

from dataclasses import dataclass, replace

import torch

from stream_ad.conformance import plant
from stream_ad.conformance.breaches import calling, place_of
from stream_ad.errors import StreamAdError
from stream_ad.learners import catalogue
from stream_ad.learners.catalogue import Recipe
from stream_ad.learners.component import Component, Shape
from stream_ad.monitoring.cohorts.cohort import HORIZON
from stream_ad.monitoring.scoring.failures import FailureLog
from stream_ad.monitoring.scoring.members import build_members
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import CPU

HORIZON_ROWS = HORIZON * plant.WARM_UP_DAYS * plant.DAY_ROWS


@dataclass(frozen=True)
class Candidate:
    """One component in one form."""

    name: str  # as in `monitor.learners`, or "fleet" or "change"
    settings: MonitorSettings = MonitorSettings()  # noqa: RUF009 - immutable
    torch_form: bool = False  # a built-in learner scores in torch, as on a card, and not in its compiled loop
    device: torch.device = CPU

    @property
    def title(self) -> str:
        return f"{self.name} in torch" if self.torch_form else self.name

    def recipe(self, sensors: int) -> Recipe | None:
        """How it is made for so many sensors. None if the Monitor leaves it out for such an asset."""
        if self.name == catalogue.CHANGE:
            return catalogue.CHANGE_RECIPE
        if self.name == catalogue.FLEET:
            patterns = plant.true_patterns(sensors)
            return catalogue.fleet_recipe(len(patterns.means), patterns)
        [recipe] = catalogue.recipes(self.settings.model_copy(update={"learners": (self.name,)}), sensors)
        is_stand_in = recipe.built_in and recipe.name != self.name
        return None if is_stand_in else recipe

    def build(self, sensors: int) -> Component:
        """A new component, without slots."""
        recipe = self.recipe(sensors)
        assert recipe
        shape = Shape(sensors, HORIZON_ROWS, self.settings.seed, self.device)
        with calling("making it"):
            [member] = build_members([recipe], shape, _RaisingLog())
        if self.torch_form:
            member.component.uses_loop = False  # type: ignore[attr-defined]
        return member.component


def candidates_named(name: str) -> list[Candidate]:
    """Each form of a learner. Raises a `StreamAdError` if the Monitor would refuse the name."""
    candidate = Candidate(name)
    if name in catalogue.BUILT_IN:
        return [candidate, replace(candidate, torch_form=True)]
    if name not in (catalogue.FLEET, catalogue.CHANGE):
        _require_plug_in(name)
    return [candidate]


def _require_plug_in(name: str) -> None:
    try:
        catalogue.check_names([name])
    except StreamAdError as error:
        message = str(error).removeprefix("monitor.learners: ")
        place = place_of(error.__cause__) if error.__cause__ else ""
        raise StreamAdError(f"{message}{place}") from error


class _RaisingLog(FailureLog):
    """Passes on a failure that the Monitor would log and outlive."""

    def report(self, component: str, step: str, error: Exception) -> None:
        raise error
