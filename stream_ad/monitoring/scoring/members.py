"""Makes a model's components from their recipes. One that cannot be made leaves a stand-in, and harms no other."""

from collections.abc import Sequence
from typing import NamedTuple

from stream_ad.arrays import Flags, Floats
from stream_ad.learners.batch import Batch, WarmUpBatch
from stream_ad.learners.catalogue import Purpose, Recipe
from stream_ad.learners.component import BatchVerdict, BuiltIn, Component, Shape
from stream_ad.monitoring.scoring.failures import FailureLog
from stream_ad.state import parts


class EnsembleMember(NamedTuple):
    """A component in its place."""

    name: str
    purpose: Purpose
    component: Component
    built_in: bool  # it is a `BuiltIn`, and needs no precautions
    place: int  # among the components
    columns: slice  # among the statistics of all components


class Unbuilt(Component):
    """Holds the place of a component whose constructor failed. No asset has a model in it, so it is never asked."""

    statistics = 1

    def fit(self, batch: WarmUpBatch) -> Floats:
        raise NotImplementedError

    def score(self, batch: Batch) -> BatchVerdict:
        raise NotImplementedError

    def learn(self, batch: Batch, trusted: Flags) -> None:
        raise NotImplementedError


def build_members(recipes: Sequence[Recipe], shape: Shape, log: FailureLog) -> list[EnsembleMember]:
    """The components of these recipes, in their order."""
    members = []
    first_column = 0
    for place, recipe in enumerate(recipes):
        try:
            component = _checked(recipe.build(shape))
        except Exception as error:  # a plug-in may raise anything
            log.report(recipe.name, "start", error)
            component = Unbuilt(shape)
        columns = slice(first_column, first_column + component.statistics)
        members.append(
            EnsembleMember(recipe.name, recipe.purpose, component, isinstance(component, BuiltIn), place, columns)
        )
        first_column = columns.stop
    return members


def _checked(component: Component) -> Component:
    """Raises if a component declares what the Monitor would later trip over, outside of the component's own calls."""
    if not hasattr(component, "shape"):
        raise TypeError("its __init__ must call super().__init__(shape)")
    if not isinstance(component.statistics, int) or component.statistics < 1:
        raise TypeError("`statistics` must be a whole number of at least 1")
    if len(component.spans) not in (0, component.statistics):
        raise TypeError("`spans` must be empty, or have an entry for each statistic")
    if not float(component.margin) >= 1 or int(component.looks_back) < 0:
        raise TypeError("`margin` must be at least 1, and `looks_back` at least 0")
    parts.check_arrays(component)
    return component
