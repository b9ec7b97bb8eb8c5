"""Makes a sensor of each element of a short array, such as the three phases of a current."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from stream_ad.aligning.tags import Tag

LONGEST_ARRAY = 32  # elements, with those of nested arrays
DEEPEST_ARRAY = 4
_SEQUENCES = (list, tuple)


class MessageArray(list[Any]):
    """An array from a message. `beside` has the keys around it, such as a sampling rate, the nearest object's first."""

    def __init__(self, elements: list[Any], beside: Mapping[str, Any]) -> None:
        super().__init__(elements)
        self.beside = beside


def is_array(value: object) -> bool:
    return isinstance(value, _SEQUENCES) or (isinstance(value, np.ndarray) and value.ndim > 0)


def elements_by_suffix(array: Any) -> dict[str, Any] | None:
    """The elements by the ends of their names, as in `_0` or `_1_2`, or `None` if there are too many."""
    elements = dict(islice(_elements(array, "", 1), LONGEST_ARRAY + 1))
    return elements if len(elements) <= LONGEST_ARRAY else None


def with_suffix(tag: Tag, suffix: str) -> Tag:
    """The tag of an element. No dot parts the two, since a tag's last dot is where its asset's name ends."""
    return tag + suffix if isinstance(tag, str) else (tag[0], tag[1] + suffix)


def _elements(array: Any, suffix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for index, element in enumerate(array):
        if is_array(element) and len(element) and depth < DEEPEST_ARRAY:
            yield from _elements(element, f"{suffix}_{index}", depth + 1)
        else:
            yield f"{suffix}_{index}", element
