"""Loops over rows, compiled to machine code on first use and cached on disk.

A row costs a few hundred multiplications, which is less than one call of numpy or torch costs before it begins.
"""

import zlib
from collections.abc import Callable
from typing import Any, TypeVar, cast, get_args, get_origin

import numpy as np
from numba import njit

from stream_ad.errors import StreamAdError

Loop = TypeVar("Loop", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_NUMBERS = {None, bool, int, float, np.float32}


def compiled(loop: Loop) -> Loop:
    """Compile a loop. Sums may be reordered, to use vector instructions; NaN and infinity keep their meaning.

    Give it its arrays in named tuples, as `state.parts.grouped` makes them.
    The cache notices a change to the loop's own file only. After editing a loop that another file's loop calls,
    delete the `*.nbi` files.
    """
    loop.__qualname__ += f"_{_groups_hash(loop):08x}"  # which names its files in the cache
    try:
        return cast(Loop, njit(cache=True, nogil=True, **_OPTIONS)(loop))
    except RuntimeError as error:
        raise StreamAdError("cannot keep compiled code; set NUMBA_CACHE_DIR to a writable folder") from error


def inlined(step: Loop) -> Loop:
    """Compile a small step into each of the loops that call it. Python cannot call it.

    Counting references to each array of a named tuple takes longer than most steps' own work. So a step that is
    annotated to return only numbers counts none, and cannot make an array. One that returns arrays has to count.
    """
    returned: object = step.__annotations__["return"]
    kinds = get_args(returned) if get_origin(returned) is tuple else [returned]
    returns_numbers = set(kinds) <= _NUMBERS
    unwrapped = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Loop, njit(forceinline=True, _nrt=not returns_numbers, **unwrapped, **_OPTIONS)(step))


def _groups_hash(loop: Callable[..., Any]) -> int:
    """A hash of the named tuples in a loop's signature.

    Cached code refers to them by their class and by the order of their fields, and may be left from an earlier release.
    """
    groups = [kind for kind in loop.__annotations__.values() if hasattr(kind, "_fields")]
    return zlib.crc32(repr([(group, group._fields) for group in groups]).encode())
