"""Which sensors depend on which: the adaptive graphical lasso."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from stream_ad.arrays import Floats
from stream_ad.learners.fleet.offsets import inverse, standard

SWEEPS = 100
NO_EDGE = 1e-3  # a partial correlation that is no more than what the sweeps left over


def sparse_covariance(covariance: Floats, rows: Floats) -> Floats:
    """The covariance with a sparse inverse that best fits this one, given each entry's number of independent rows.

    Each entry of the inverse keeps its unpenalised sign, and has an L1 penalty in inverse proportion to its size
    there. So a strong edge is hardly shrunk, and an edge goes if the extended information criterion would drop it.
    Solved a column at a time (Friedman, Hastie and Tibshirani), each exactly, since sensors can be all but collinear.
    """
    deviations, target = standard(covariance)
    sensors = len(target)
    unpenalised = np.linalg.inv(target)
    rows = np.maximum(rows, 2)
    penalties = np.log(rows * sensors**2) / rows / np.maximum(np.abs(unpenalised), 1e-9)
    signs = np.where(unpenalised > 0, -1.0, 1.0)
    fitted = target.copy()
    for _ in range(SWEEPS if sensors > 1 else 0):
        former = fitted.copy()
        for sensor in range(sensors):
            others = np.arange(sensors) != sensor
            block = fitted[others][:, others]
            sign = signs[sensor, others]
            root = cholesky(block * np.outer(sign, sign))
            goal = solve_triangular(root, sign * target[sensor, others] - penalties[sensor, others], trans="T")
            sizes, _ = nnls(root, goal, maxiter=30 * sensors)
            column = block @ (sign * sizes)
            fitted[sensor, others] = fitted[others, sensor] = column
        if np.abs(fitted - former).max() * unpenalised.diagonal().max() < NO_EDGE / 100:
            break
    return fitted * np.outer(deviations, deviations)


def edges(covariance: Floats) -> Floats:
    """`[sensor, sensor]`: the correlation of two sensors given all the others, above the diagonal; 0 for no edge."""
    _, scaled_precision = standard(inverse(covariance))
    partial = -np.triu(scaled_precision, 1)
    return np.where(np.abs(partial) > NO_EDGE, partial, 0)
