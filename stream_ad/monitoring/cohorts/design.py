"""What an asset's model is made of, and which models can share a cohort."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from stream_ad.learners.catalogue import (
    CHANGE_RECIPE,
    RELATIONS_RECIPE,
    Recipe,
    fleet_recipe,
    has_relations,
    recipes,
    timing_recipes,
)
from stream_ad.learners.fleet.patterns import Patterns
from stream_ad.settings.monitor import FITTING_SETTINGS, MonitorSettings

# The widest asset of each class. Padding costs little while an asset is narrow, and T²'s lessons grow with the cube of
# the width, so the classes become closer. A wider asset's own work dwarfs the fixed cost of a step, and is not padded.
WIDTH_CLASSES = (8, 16, 24, 32, 40, 48, 56, 64)


@dataclass(frozen=True)
class ModelSpec:
    """What one asset's model was fitted with. Every other setting is taken from the present configuration."""

    sensors: int
    settings: MonitorSettings  # only its `FITTING_SETTINGS` are set
    rows: int  # of its warm-up; for a duration, as many as fill it
    pattern_count: int = 0  # of its fleet's patterns, if it has any
    pattern_digest: int = 0
    borrowed: bool = False  # those patterns are all that it has, until its own warm-up ends

    @classmethod
    def of(
        cls, sensors: int, settings: MonitorSettings, rows: int, patterns: Patterns | None, borrowed: bool = False
    ) -> "ModelSpec":
        """The spec of a model that is fitted now."""
        if patterns is None:
            return cls(sensors, _fitting_part(settings), rows)
        return cls(sensors, _fitting_part(settings), rows, len(patterns.means), patterns.digest, borrowed)

    def rows_for(self, settings: MonitorSettings) -> int:
        """How many rows the warm-up of the asset's next model has, as far as this one can tell."""
        return settings.warmup if isinstance(settings.warmup, int) else self.rows

    def recipes(self, patterns: Patterns | None = None) -> tuple[Recipe, ...]:
        """The model's components, learners first. They can be fitted only if the fleet's `patterns` are given."""
        own = () if self.borrowed else recipes(self.settings, self.sensors)
        shared = (fleet_recipe(self.pattern_count, patterns),) if self.pattern_count else ()
        lifelong = (RELATIONS_RECIPE,) if has_relations(self.settings) and not self.borrowed else ()
        timing = () if self.borrowed else timing_recipes(self.settings)
        return (*own, *shared, *lifelong, *timing, CHANGE_RECIPE)

    def outdated(self, settings: MonitorSettings, patterns: Patterns | None) -> list[str]:
        """The settings that differ from those that the model was fitted with. For a borrowed model, all do."""
        changed = [
            key for key in FITTING_SETTINGS if self.borrowed or getattr(self.settings, key) != getattr(settings, key)
        ]
        if self.pattern_digest != (patterns.digest if patterns else 0):
            changed.append("patterns")
        return changed


class CohortDesign(NamedTuple):
    """All that shapes a cohort's arrays. Assets with equal designs are stepped together."""

    width_class: int
    warmup: int  # it sets the size of the quarantine
    recipes: tuple[Recipe, ...]


@lru_cache(maxsize=1024)
def design_for(spec: ModelSpec) -> CohortDesign:
    """The design of the cohort that a model belongs in."""
    width_class = next((widest for widest in WIDTH_CLASSES if spec.sensors <= widest), spec.sensors)
    return CohortDesign(width_class, spec.rows, spec.recipes())


@lru_cache(maxsize=1024)
def _fitting_part(settings: MonitorSettings) -> MonitorSettings:
    return MonitorSettings(**{key: getattr(settings, key) for key in FITTING_SETTINGS})
