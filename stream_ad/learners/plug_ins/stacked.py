"""How a `Learner` declares its state: by assigning arrays to attributes, whose names are then their saved keys."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from stream_ad.state import parts
from stream_ad.state.parts import Declaration, Declared, Part


class Stacked:
    """Every public array attribute is `[slot, ...]`, with one slot for each asset, and starts with no slots.

    Attributes that are `Stacked` themselves, or dictionaries of them, belong to the state as well. So assigning an
    array is all that it takes to have it grown and saved.
    """

    @cached_property
    def host(self) -> SimpleNamespace:
        """Its own tensors, which must be on the CPU, as numpy arrays that share their memory."""
        tensors = {name: value for name, value in vars(self).items() if isinstance(value, torch.Tensor)}
        return SimpleNamespace(**{name: tensor.numpy() for name, tensor in tensors.items()})

    def resize(self, slots: int) -> None:
        """Grow every array to `slots`. New slots hold zeros."""
        parts.resize(AttributeState(self), slots)

    def clear(self, slot: int) -> None:
        """Put zeros in a slot."""
        parts.clear(AttributeState(self), slot)

    def export(self, slot: int | list[int]) -> dict[str, NDArray[Any]]:
        """A copy of the state of one asset, or of `[asset]`, on the host, by dotted path."""
        if isinstance(slot, list):
            return parts.export(AttributeState(self), slot)
        return parts.export_one(AttributeState(self), slot)

    def fits(self, state: Mapping[str, NDArray[Any]]) -> bool:
        """Whether `state` has every array, each in its shape."""
        return parts.fits(AttributeState(self), dict(state))

    def load(self, slot: int, state: Mapping[str, NDArray[Any]]) -> None:
        """Put into a slot what `export` gave for one asset."""
        parts.load(AttributeState(self), slot, dict(state))

    def undoing(self, slots: list[int], *, always: bool = False) -> AbstractContextManager[None]:
        """Put back the state of these slots if the `with` block fails, or `always`."""
        return parts.undoing([AttributeState(self)], slots, always=always)


class AttributeState(Part):
    """The arrays of a `Stacked` object, seen as those of a part."""

    def __init__(self, stacked: Stacked) -> None:
        super().__init__()
        self._stacked = stacked

    def _declared(self) -> Iterator[Declared]:
        return array_attributes(self._stacked)

    def _reallocated(self) -> None:
        forget_hosts(self._stacked)


def array_attributes(stacked: Stacked, prefix: str = "") -> Iterator[Declared]:
    """The arrays that make up the state, each with its dotted path as its key."""
    for name, value in list(vars(stacked).items()):
        if name.startswith("_"):
            continue
        if isinstance(value, (np.ndarray, torch.Tensor)):
            yield Declared(stacked, name, Declaration(prefix + name, value.dtype, tuple(value.shape[1:])))
        elif isinstance(value, Stacked):
            yield from array_attributes(value, f"{prefix}{name}.")
        elif isinstance(value, dict):
            for key, member in value.items():
                if isinstance(member, Stacked):
                    yield from array_attributes(member, f"{prefix}{name}.{key}.")


def forget_hosts(stacked: Stacked) -> None:
    """Drop each cached `host`, once the tensors behind it have been replaced."""
    for declared in array_attributes(stacked):
        vars(declared.holder).pop("host", None)
