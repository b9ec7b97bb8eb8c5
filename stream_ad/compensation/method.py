"""The public function, and what it assumes where the caller is silent."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stream_ad.arrays import Floats
from stream_ad.compensation.black_box import BlackBox, input_names
from stream_ad.compensation.observations import Observations
from stream_ad.compensation.result import Compensation
from stream_ad.compensation.search import ShiftSearch
from stream_ad.errors import StreamAdError

MOST_ROWS = 10_000
MOST_INPUTS = 100
_NINE_IN_TEN = 1.645  # a normal error stays within this many sigmas


def likelihood_compensation(
    model: Any,
    x: Any,
    y: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    reference: tuple[Any, ArrayLike] | None = None,
    hold: Collection[str] = (),
    sigma: ArrayLike | None = None,
    spread: dict[str, float] | None = None,
    l2: float = 1.0,
    l1: float | None = None,
) -> Compensation:
    """Find how far each input would have to move for `model` to predict `y` (Idé and others, AAAI 2021).

    Choose it when a regression that you cannot look into predicts some rows badly. One shift δ serves all the rows,
    and minimises Σ (y − f(x + δ))² / 2σ² + (l2 / 2) ‖δ / spread‖² + l1 ‖δ / spread‖₁.

    `model` is a function, or has `predict`. `x` is an array [row, input], a data frame or a dict of columns, and the
    model is given the same; `names` are the inputs, in order, of a model that states none. `reference` is an `(x, y)`
    of ordinary rows, from which come the model's usual error, `sigma`, and each input's `spread`, unless those are
    given. Inputs in `hold`, and those that are not numbers, do not move. `l1` is 2√rows if unset.

    >>> found = likelihood_compensation(lambda x: x @ [2, 1, 0], [[0, 0, 0]], [3], sigma=1, l2=0.5, l1=1)
    >>> {name: round(shift, 3) for name, shift in found.responsibility.items()}
    {'x0': 1.111, 'x1': 0.0, 'x2': 0.0}
    """
    rows = Observations(x, y, input_names(model) or names)
    usual = Observations(reference[0], reference[1], list(rows.columns)) if reference else None
    moving = _movable_inputs(rows, hold, spread or {})
    l1 = 2 * math.sqrt(len(rows.actual)) if l1 is None else l1
    if not (0 <= l1 < math.inf and 0 <= l2 < math.inf):
        raise StreamAdError("l1 and l2 must be numbers from 0 upwards")
    if usual and not len(usual.actual):
        raise StreamAdError("the reference has no row with all its values")
    box = BlackBox(model, rows)
    predicted = box.predict(rows.columns)
    if np.isnan(predicted).any():
        raise StreamAdError(f"the model gives no number for {np.isnan(predicted).sum():,} of the rows")

    assumptions = [] if rows.complete.all() else [f"Rows left out for a missing value: {(~rows.complete).sum():,}."]
    errors = _usual_errors(box, usual, rows) if sigma is None else _given_sigma(sigma, rows)
    if errors is None:
        errors = np.full(len(predicted), np.sqrt(np.square(rows.actual - predicted).mean()) / 10 or 1.0)
        assumptions.append(
            "The model's usual error, sigma, is unknown, and was taken as a tenth of its error on these rows."
        )
    spreads = {name: _spread(name, usual, rows) for name in moving} | (spread or {})
    if steady := [name for name in moving if not spreads[name]]:
        spreads |= {name: abs(float(rows.columns[name][0])) / 10 or 1.0 for name in steady}
        assumptions.append(
            f"The spread of {', '.join(steady)} is unknown, and was taken as a tenth of the value (1 for 0)."
        )

    units = np.array([spreads[name] for name in moving])  # [input]: the search's shifts are in these

    def residuals(shifts: Floats) -> Floats:
        return (rows.actual - box.predict_shifted(rows.columns, moving, shifts * units)) / errors

    best, alone = ShiftSearch(residuals, inputs=len(moving), l2=l2, l1=l1).run()
    order = np.argsort(-np.abs(best.shift), kind="stable").tolist()
    return Compensation(
        responsibility={moving[index]: float(best.shift[index] * units[index]) for index in order},
        spread={moving[index]: float(units[index]) for index in order},
        actual=rows.actual,
        predicted=predicted,
        compensated=rows.actual - best.residuals * errors,
        compensated_by={moving[index]: rows.actual - alone[index].residuals * errors for index in order},
        sigma=errors,
        assumptions=assumptions,
    )


def _movable_inputs(rows: Observations, hold: Collection[str], spread: dict[str, float]) -> list[str]:
    """The inputs that the search may shift. Raises `StreamAdError` if the arguments leave nothing to search."""
    hold = [hold] if isinstance(hold, str) else hold
    if unknown := [name for name in (*hold, *spread) if name not in rows.columns]:
        raise StreamAdError(f"there is no input {unknown[0]!r}, only {', '.join(rows.columns)}")
    if not all(0 < value < math.inf for value in spread.values()):
        raise StreamAdError("a spread must be a number above 0")
    names = [name for name in rows.numeric if name not in hold]
    if not 0 < len(names) <= MOST_INPUTS:
        raise StreamAdError(f"from 1 to {MOST_INPUTS} inputs can move, not {len(names):,}; see `hold`")
    if not 0 < len(rows.actual) <= MOST_ROWS:
        raise StreamAdError(f"it takes from 1 to {MOST_ROWS:,} rows with all their values, not {len(rows.actual):,}")
    return names


def _usual_errors(box: BlackBox, usual: Observations | None, rows: Observations) -> Floats | None:
    """[row]: sigma, from the model's errors on the ordinary rows, or `None` if those do not tell it."""
    if usual is None:
        return None
    large_error = np.nanquantile(np.abs(usual.actual - box.predict(usual.columns)), 0.9)
    return np.full(len(rows.actual), large_error / _NINE_IN_TEN) if large_error > 0 else None


def _given_sigma(sigma: ArrayLike, rows: Observations) -> Floats:
    """[row]: the caller's sigma for each row that was kept."""
    given = np.asarray(sigma, np.float64).ravel()
    if len(given) not in (1, len(rows.complete)) or not ((given > 0) & np.isfinite(given)).all():
        raise StreamAdError("sigma must be a number above 0, or one for each row")
    return np.resize(given, len(rows.complete))[rows.complete]


def _spread(name: str, *sources: Observations | None) -> float:
    """The standard deviation in the first of `sources` in which the input varies; 0 if it never does."""
    return next((float(each.columns[name].std()) for each in sources if each and np.ptp(each.columns[name])), 0.0)
