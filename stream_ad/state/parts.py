"""Parts: objects whose state is arrays with one slot for each asset.

A part declares its arrays on its class, each with the key under which snapshots hold it:

    class Counter(Part):
        rows = saved("rows", np.int64)             # [slot]
        sums = saved("sums", float, "sensor")      # [slot, sensor]

That is all it takes to have them grown, cleared and saved by the functions below. An attribute may be renamed freely,
since only its key is stored. A change of a key, a shape or a meaning needs a new `version`, and a step in `migrate`.

Assets with different numbers of sensors can share a part. Its arrays are then as wide as the widest of them, and each
asset uses the leading corner of its slot. The rest is padding, which is never saved.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray

from stream_ad.arrays import Integers

Arrays = dict[str, NDArray[Any]]  # by key
Group = TypeVar("Group", bound=tuple[Any, ...])

CPU = torch.device("cpu")


@dataclass(frozen=True)
class Declaration:
    """What a part says of one of its arrays."""

    key: str | None  # None for an array that is not saved
    dtype: DTypeLike | torch.dtype
    axes: tuple[int | str, ...]  # those after the slot: a size, or the name of one
    padding: float = 0

    def shape(self, sizes: Mapping[str, int]) -> tuple[int, ...]:
        return tuple(sizes[axis] if isinstance(axis, str) else axis for axis in self.axes)


class Declared(NamedTuple):
    """A declaration, and where its array is found."""

    holder: object
    attribute: str
    declaration: Declaration

    @property
    def array(self) -> Any:
        """A tensor on the CPU comes as a numpy array in the same memory, which is indexed several times as fast."""
        array = getattr(self.holder, self.attribute)
        return array.numpy() if isinstance(array, torch.Tensor) and array.is_cpu else array


def saved(key: str, dtype: DTypeLike | torch.dtype, *axes: int | str, padding: float = 0) -> Any:
    """Declare a `[slot, *axes]` array that snapshots hold under `key`. A new asset's slot holds zeros.

    An axis is a size, or "sensor" for the number of sensors. A torch `dtype` gives a tensor on the learners' device.
    `padding` is what the array holds beyond an asset's own sensors, where it shares arrays with wider assets.
    """
    return Declaration(key, dtype, axes, padding)


def unsaved(dtype: DTypeLike, *axes: int | str) -> Any:
    """Declare a `[slot, *axes]` array that snapshots leave out, because it follows from the settings."""
    return Declaration(None, dtype, axes)


class Part:
    """The base of whatever keeps arrays for assets. It starts with no slots."""

    version: ClassVar[int] = 1  # of its saved arrays

    def __init__(self, sensors: int = 0, device: torch.device = CPU) -> None:
        self._sensors = sensors
        self._groups: dict[object, Any] = {}  # what `grouped` has made
        self._shapes: dict[object, dict[str, tuple[int, ...]]] = {}  # what `fits` has worked out
        sizes = self._sizes(sensors)
        for attribute, declaration in _declarations(type(self)).items():  # type: ignore[arg-type]
            shape = (0, *declaration.shape(sizes))
            if isinstance(declaration.dtype, torch.dtype):
                setattr(self, attribute, torch.zeros(shape, dtype=declaration.dtype, device=device))
            else:
                setattr(self, attribute, np.zeros(shape, declaration.dtype))

    def migrate(self, version: int, arrays: Arrays) -> Arrays:
        """Turn one asset's arrays, as `version` saved them, into those of the version after it."""
        return arrays

    def _sizes(self, sensors: int) -> dict[str, int]:
        """The size of each named axis, for an asset with so many sensors."""
        return {"sensor": sensors}

    def _declared(self) -> Iterator[Declared]:
        for attribute, declaration in _declarations(type(self)).items():  # type: ignore[arg-type]
            yield Declared(self, attribute, declaration)

    def _reallocated(self) -> None:
        """Its arrays are new objects, so whatever refers to the former ones is dropped."""
        self._groups.clear()


def grouped(part: Part, group: Callable[..., Group]) -> Group:
    """The part's arrays that a named tuple's fields name, as a compiled loop takes them."""
    found: Group | None = part._groups.get(group)
    if found is None:
        arrays = {each.attribute: each.array for each in part._declared()}
        found = part._groups[group] = group(*(arrays[field] for field in group._fields))  # type: ignore[attr-defined]
    return found


def check_arrays(part: Part) -> None:
    """Raise a `TypeError` unless each array of a new part has no slots yet, and is of a kind that can be saved."""
    for holder, attribute, _ in part._declared():
        array = getattr(holder, attribute)
        if array.shape[:1] != (0,):
            raise TypeError(f"`{attribute}` is state, so it must start with no slots; begin a constant's name with _")
        as_numpy = array.cpu().numpy() if torch.is_tensor(array) else array  # raises for a gradient, or bfloat16
        if as_numpy.dtype.kind not in "biuf":
            raise TypeError(f"`{attribute}` must hold numbers or flags, not {as_numpy.dtype}")


def resize(part: Part, slots: int) -> None:
    """Grow every array to so many slots."""
    for holder, attribute, _ in part._declared():
        old = getattr(holder, attribute)
        new = _zeros_like(old, (slots, *old.shape[1:]))
        new[: len(old)] = old
        setattr(holder, attribute, new)
    part._reallocated()


def widen(part: Part, sensors: int) -> None:
    """Make room for an asset with more sensors than any so far."""
    sizes = part._sizes(sensors)
    for holder, attribute, declaration in part._declared():
        old = getattr(holder, attribute)
        new = _zeros_like(old, (len(old), *declaration.shape(sizes)))
        if declaration.padding:
            new[...] = declaration.padding
        new[_corner(old.shape)] = old
        setattr(holder, attribute, new)
    part._sensors = sensors
    part._reallocated()


def clear(part: Part, slot: int) -> None:
    """Put zeros in a slot, for the next asset that takes it."""
    for declared in part._declared():
        declared.array[slot] = 0


def export(part: Part, slots: Sequence[int], sensors: int | None = None) -> Arrays:
    """Copies of the saved arrays, as `[asset, ...]`, of assets that have so many sensors each."""
    sizes = part._sizes(sensors or part._sensors)
    arrays: Arrays = {}
    for declared in part._declared():
        if key := declared.declaration.key:
            own = declared.array[(list(slots), *_corner(declared.declaration.shape(sizes)))]
            arrays[key] = np.ascontiguousarray(own.cpu() if torch.is_tensor(own) else own)
    return arrays


def export_one(part: Part, slot: int, sensors: int | None = None) -> Arrays:
    """Copies of one asset's saved arrays."""
    return {key: array[0, ...] for key, array in export(part, [slot], sensors).items()}


def load(part: Part, slot: int, arrays: Arrays, sensors: int | None = None) -> None:
    """Put one asset's saved arrays into a cleared slot."""
    padded = sensors is not None and sensors < part._sensors
    for declared in part._declared():
        if key := declared.declaration.key:
            array, own = declared.array, arrays[key]
            if padded and declared.declaration.padding:
                array[slot] = declared.declaration.padding
            target = (slot, *_corner(own.shape)) if padded else slot
            array[target] = own if isinstance(array, np.ndarray) else torch.tensor(own)


def fits(part: Part, arrays: Arrays, sensors: int | None = None, **other_sizes: int) -> bool:
    """Whether these are all the saved arrays of an asset with so many sensors, each in its shape."""
    width = sensors or part._sensors
    asked = (width, *other_sizes.items())
    if asked not in part._shapes:  # a restore asks the same for thousands of assets
        sizes = part._sizes(width) | other_sizes
        part._shapes[asked] = {each.key: each.shape(sizes) for *_, each in part._declared() if each.key}
    return all(key in arrays and arrays[key].shape == shape for key, shape in part._shapes[asked].items())


def upgraded(part: Part, version: int, arrays: Arrays) -> Arrays:
    """One asset's arrays of an earlier `version`, taken through every migration since."""
    for step in range(version, part.version):
        arrays = part.migrate(step, dict(arrays))
    return arrays


def rearranged(part: Part, arrays: Arrays, sources: Mapping[str, Integers]) -> Arrays:
    """One asset's arrays with some named axes in a new order.

    For each place along such an axis, `sources` has the place that it was at before, or -1 to give it zeros.
    """
    arrays = dict(arrays)
    for *_, declaration in part._declared():
        for axis, name in enumerate(declaration.axes):
            if declaration.key and isinstance(name, str) and name in sources:
                old = arrays[declaration.key]
                ending_in_zeros = np.insert(old, old.shape[axis], 0, axis)
                arrays[declaration.key] = ending_in_zeros.take(sources[name], axis)
    return arrays


@contextmanager
def undoing(parts: Sequence[Part], slots: Sequence[int] | Integers, *, always: bool = False) -> Iterator[None]:
    """Put back the state of these slots if the block fails, or `always`."""
    places = np.array(slots)
    arrays = [declared for part in parts for declared in part._declared()]
    kept = [(each, getattr(each.holder, each.attribute), each.array[places]) for each in arrays]
    failed = True
    try:
        yield
        failed = False
    finally:
        if failed or always:
            for declared, original, before in kept:
                setattr(declared.holder, declared.attribute, original)  # the block may have replaced the whole array
                declared.array[places] = before


@cache
def _declarations(kind: type) -> dict[str, Declaration]:
    """Those of a class and of its bases, by attribute."""
    members = {name: member for base in reversed(kind.__mro__) for name, member in vars(base).items()}
    return {name: member for name, member in members.items() if isinstance(member, Declaration)}


def _zeros_like(array: Any, shape: tuple[int, ...]) -> Any:
    return array.new_zeros(shape) if torch.is_tensor(array) else np.zeros(shape, array.dtype)


def _corner(shape: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(size) for size in shape)
