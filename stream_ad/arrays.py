"""The types of arrays. Their shapes are given where they are declared."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

AnyArray = TypeVar("AnyArray", bound=NDArray[Any])


def read_only(array: AnyArray) -> AnyArray:
    """A view that cannot be written to. The array itself stays as it is."""
    view = array.view()
    view.setflags(write=False)
    return view
