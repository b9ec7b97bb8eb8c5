"""The arithmetic that compiled loops share."""

import numpy as np

from stream_ad.arrays import Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.learners.maths.evidence import CLIP


@inlined
def add_product(vector: Floats, matrices: Floats, index: int, size: tuple[int, int], product: Floats) -> None:
    """Add `vector @ matrices[index]` to `product`, using only the matrix's leading corner of this `size`."""
    lines, columns = size
    for group in range(lines // 4):  # four lines at a time, which spares three of four stores
        first = np.uint64(4 * group)  # unsigned, so that no index is tested for being negative
        second, third, fourth = first + np.uint64(1), first + np.uint64(2), first + np.uint64(3)
        a, b, c, d = vector[first], vector[second], vector[third], vector[fourth]
        for column in range(columns):
            half = a * matrices[index, first, column] + b * matrices[index, second, column]
            product[column] += half + c * matrices[index, third, column] + d * matrices[index, fourth, column]
    for line in range(lines - lines % 4, lines):
        a = vector[line]
        for column in range(columns):
            product[column] += a * matrices[index, line, column]


@compiled
def add_products(vectors: Floats, matrices: Floats, slots: Integers, products: Floats) -> None:
    """For each row, add `vectors[row] @ matrices[slots[row]]` to `products[row]`. A longer vector's end is ignored."""
    size = matrices.shape[1], matrices.shape[2]
    for row, slot in enumerate(slots):
        add_product(vectors[row], matrices, slot, size, products[row])


@inlined
def clipped(error: np.float32) -> np.float32:
    """An error in standard deviations, cut to what one row may add to an average."""
    return min(max(error, np.float32(-CLIP)), np.float32(CLIP))


@inlined
def averaged(before: float, value: float, span: int) -> float:
    """An exponential moving average over about `span` rows, after one more value."""
    return before + (value - before) * (2 / (span + 1))


@inlined
def averaged32(before: np.float32, value: np.float32, span: int) -> np.float32:
    """As `averaged`, without leaving float32, which lets a loop take twice as many sensors at once."""
    return before + (value - before) * np.float32(2 / (span + 1))


@compiled
def solve(system: Floats) -> None:
    """Solve positive definite linear equations in place.

    `system` is `[n, n + 1]`: the matrix's upper triangle, and a last column that goes in as the right side and comes
    out as the solution.
    """
    size = len(system)
    for pivot in range(size):
        system[pivot, pivot] = max(system[pivot, pivot], 1e-9)
        for line in range(pivot + 1, size):
            factor = system[pivot, line] / system[pivot, pivot]
            for column in range(line, size + 1):
                system[line, column] -= factor * system[pivot, column]
    for line in range(size - 1, -1, -1):
        for column in range(line + 1, size):
            system[line, size] -= system[line, column] * system[column, size]
        system[line, size] /= system[line, line]
