"""Finds the shift δ that minimises ½‖r(δ)‖² + (λ/2)‖δ‖² + ν‖δ‖₁, where r can only be sampled.

Each step estimates r's slopes from samples, solves the penalised linear problem exactly (a proximal Gauss-Newton
step), and backtracks on the true cost. Shifts are in units of each input's spread.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from stream_ad.arrays import Floats, Integers

# Slopes are taken over the first width that leads somewhere. A tree is flat at the narrow ones.
WIDTHS = (1e-3, 0.1, 0.3, 1.0, 3.0)
BACKTRACKING = 0.5 ** np.arange(8)  # the fractions of a step that are tried
SHRINKING = np.array([0, 0.5, 0.9])  # the fractions of one input's shift that are tried
LONGEST_STEP = 4.0
MOST_STEPS = 60
SCAN = np.outer(np.geomspace(1 / 16, 16, 17), [-1, 1]).ravel()  # the shifts of one input alone that are tried
RESTARTS = 3


class SearchPoint(NamedTuple):
    """A shift that has been tried."""

    shift: Floats  # [input]
    residuals: Floats  # [row]
    cost: float


@dataclass(frozen=True)
class ShiftSearch:
    """One such problem. `residuals` takes [shift, input] to [shift, row], with NaN where the model has no answer."""

    residuals: Callable[[Floats], Floats]
    inputs: int
    l2: float
    l1: float

    def run(self) -> tuple[SearchPoint, list[SearchPoint]]:
        """The best shift, and the best of each input alone. Those also start descents, to escape local minima."""
        origin = self._cheapest(np.zeros((1, self.inputs)))
        alone = [self._best_alone(origin, column) for column in range(self.inputs)]
        promising = sorted((point for point in alone if point.shift.any()), key=lambda point: point.cost)[:RESTARTS]
        best = self._descend(origin, np.arange(self.inputs))
        for start in promising:
            found = self._descend(start, np.arange(self.inputs))
            if found.cost < best.cost - 1e-6 * (1 + best.cost):  # a tie goes to the minimum nearest the origin
                best = found
        return best, alone

    def _best_alone(self, origin: SearchPoint, column: int) -> SearchPoint:
        """The best shift of one input while the others stay."""
        scanned = self._cheapest(np.outer(SCAN, np.eye(self.inputs)[column]))
        return self._descend(scanned if scanned.cost < origin.cost else origin, np.array([column]))

    def _descend(self, point: SearchPoint, free: Integers) -> SearchPoint:
        """Step along the inputs `free` until no step lowers the cost."""
        for _ in range(MOST_STEPS):
            for width in WIDTHS:
                found = self._cheapest(self._moves(point, free, width))
                if found.cost < point.cost * (1 - 1e-6) - 1e-12:
                    point = found
                    break
            else:
                break
        return point

    def _moves(self, point: SearchPoint, free: Integers, width: float) -> Floats:
        """[shift, input]: parts of one step, and retreats of single inputs, which cost less on a tree's plateau."""
        step = np.zeros(self.inputs)
        step[free] = self._proximal_step(point.shift[free], point.residuals, self._slopes(point, free, width))
        step /= max(1, np.abs(step).max() / max(LONGEST_STEP, np.abs(point.shift).max()))
        moves = [point.shift + np.outer(BACKTRACKING, step)]
        if width == WIDTHS[-1]:
            single_shifts = np.diag(point.shift)[np.flatnonzero(point.shift)]  # [moved input, input]
            moves += [point.shift - (1 - kept) * single_shifts for kept in SHRINKING]
        return np.vstack(moves)

    def _slopes(self, point: SearchPoint, free: Integers, width: float) -> Floats:
        """[input, row]: the mean of the slopes on the two sides, or the one side at which the model answers."""
        offsets = width * np.eye(self.inputs)[free]
        changes = self.residuals(point.shift + np.vstack([offsets, -offsets])) - point.residuals
        ahead, behind = np.split(changes, 2)
        sides = np.stack([ahead, -behind]) / width
        known = np.isfinite(sides)
        return np.asarray(np.where(known, sides, 0).sum(0) / np.maximum(known.sum(0), 1))

    def _proximal_step(self, shift: Floats, residuals: Floats, slopes: Floats) -> Floats:
        """The step to the minimum for a linear r. The dual of that lasso is a least-squares problem within ±ν."""
        curvature = slopes @ slopes.T
        # A little damping picks the shortest of equally good steps.
        curvature += (self.l2 + 1e-10 * np.trace(curvature) + 1e-12) * np.eye(len(shift))
        pull = curvature @ shift - slopes @ residuals - self.l2 * shift
        root = np.linalg.inv(np.linalg.cholesky(curvature))
        if not self.l1:
            return np.asarray(root.T @ root @ pull - shift)
        dual = lsq_linear(root, root @ pull, (-self.l1, self.l1), method="bvls", tol=1e-14)
        return np.asarray(np.where(dual.active_mask, root.T @ root @ (pull - dual.x), 0) - shift)

    def _cheapest(self, shifts: Floats) -> SearchPoint:
        """The one of `shifts`, which is [shift, input], that costs least."""
        residuals = self.residuals(shifts)
        costs = (np.square(residuals).sum(1) + self.l2 * np.square(shifts).sum(1)) / 2 + self.l1 * np.abs(shifts).sum(1)
        costs[np.isnan(costs)] = np.inf
        best = int(costs.argmin())
        return SearchPoint(shifts[best], residuals[best].copy(), float(costs[best]))
