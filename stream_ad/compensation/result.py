"""What likelihood compensation found, in numbers and in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from stream_ad.arrays import Floats

ORDINARY = 1.5  # an error of up to this many times the usual one needs no explanation
CLOSE = 9.0  # two fits whose chi-squares differ by less than three sigmas, squared, cannot be told apart


@dataclass(frozen=True)
class Compensation:
    """The shifts that best account for a model's errors.

    Dicts are by input, most responsible first. Arrays are [row], without the rows that lack a value.
    """

    responsibility: dict[str, float]  # δ: the output behaved as if the input were this much higher, in its own unit
    spread: dict[str, float]  # how much the input usually varies, which makes responsibilities comparable
    actual: Floats
    predicted: Floats
    compensated: Floats  # the prediction with every input shifted by its responsibility
    compensated_by: dict[str, Floats]  # the prediction with the best shift of that input alone
    sigma: Floats
    assumptions: list[str]

    @property
    def explained(self) -> float:
        """The share of the squared error that the shifts remove."""
        return self._explained(self.compensated)

    @property
    def explained_alone(self) -> dict[str, float]:
        """The share that each input could remove by itself."""
        return {name: self._explained(values) for name, values in self.compensated_by.items()}

    def findings(self) -> Iterator[str]:
        """A few sentences, which include the reasons for doubt."""
        before = self._error_in_sigmas(self.predicted)
        after = self._error_in_sigmas(self.compensated)
        first, shift = next(iter(self.responsibility.items()))
        yield f"The model's error on these rows is {before:.1f} times its usual one, and {after:.1f} once compensated."
        if not shift or before <= ORDINARY:
            yield "There is little to explain." if before <= ORDINARY else "No shift of an input accounts for it."
            return
        yield f"The output behaved as if {first} were {abs(shift):.3g} {'higher' if shift > 0 else 'lower'}."
        if after > ORDINARY:
            yield "An unusual error is left: the cause may be no input of this model, or differ from row to row."
        best = self._chi_square(self.compensated)
        near = best + CLOSE * max(1, best / len(self.actual))
        alone = {name: self._chi_square(values) for name, values in self.compensated_by.items() if name != first}
        if rivals := [name for name, chi_square in alone.items() if chi_square < near]:
            yield f"A shift of {' or '.join(rivals)} alone fits about as well; more varied rows may tell them apart."

    def plot(self) -> Any:
        """A Plotly figure, to `show()` or `write_html(path)`."""
        from stream_ad.compensation.plot import draw

        outputs = {"actual": self.actual, "predicted": self.predicted, "compensated": self.compensated}
        return draw(
            responsibility=self.responsibility,
            spread=self.spread,
            explained_alone=self.explained_alone,
            outputs=outputs,
            sentences=[*self.findings(), *self.assumptions],
        )

    def _chi_square(self, predictions: Floats) -> float:
        return float(np.square((self.actual - predictions) / self.sigma).sum())

    def _error_in_sigmas(self, predictions: Floats) -> float:
        return float(np.sqrt(self._chi_square(predictions) / len(self.actual)))

    def _explained(self, predictions: Floats) -> float:
        uncompensated = self._chi_square(self.predicted)
        return 1 - self._chi_square(predictions) / uncompensated if uncompensated else 0.0
