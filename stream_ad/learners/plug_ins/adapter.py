"""Lets a `Learner` take part as a component."""

from collections.abc import Callable, Iterator

from torch import Tensor

from stream_ad.learners.component import Shape
from stream_ad.learners.plug_ins.learner import Learner
from stream_ad.learners.plug_ins.stacked import array_attributes, forget_hosts
from stream_ad.learners.torch_component import ScaledRows, TorchComponent, Verdict
from stream_ad.state.parts import Declared


class LearnerAdapter(TorchComponent):
    """A component that hands each step to a `Learner`, and saves that learner's arrays as its own."""

    def __init__(self, shape: Shape, create: Callable[[Shape], Learner]) -> None:
        super().__init__(shape)
        self.learner = create(shape)
        self.statistics = self.learner.statistics
        self.spans = self.learner.spans
        self.margin = self.learner.margin

    def fit_tensors(self, slots: Tensor, rows: ScaledRows, origin: Tensor) -> Tensor:
        return self.learner.fit(slots, rows, origin)

    def score_tensors(self, slots: Tensor, rows: ScaledRows) -> Verdict:
        return self.learner.score(slots, rows)

    def learn_tensors(self, slots: Tensor, rows: ScaledRows, trusted: Tensor) -> None:
        self.learner.learn(slots, rows, trusted)

    def _memory(self, name: str) -> Tensor:
        array: Tensor = getattr(self.learner, name)
        return array

    def _declared(self) -> Iterator[Declared]:
        return array_attributes(self.learner)

    def _reallocated(self) -> None:
        forget_hosts(self.learner)
