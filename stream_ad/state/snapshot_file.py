"""The bytes of a snapshot: plain arrays and JSON, and never code.

They are `SADS`, the format's version in two bytes, the SHA-256 of the rest, and a safetensors file whose header is
deflated: for one asset it would else be a tenth of the whole. Its array `index` holds the JSON. The others are named
`<stack>/<part>/<key>`, and are `[asset, ...]`: a stack holds some parts of the state of one or more assets. The JSON
has each stack's `versions`, by part, and an entry for each of the `assets`.
"""

import json
import struct
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from stream_ad.state import format_1
from stream_ad.state.parts import Arrays
from stream_ad.state.sealing import SealedFormat

FORMAT = SealedFormat("snapshot", b"SADS", version=3)

_LENGTH = struct.Struct("<Q")  # of the header, with which a safetensors file begins


class SavedPart(NamedTuple):
    """A part's arrays, with the version that wrote them."""

    version: int
    arrays: Arrays


Stack = dict[str, SavedPart]  # by the name of the part


class SnapshotContents(NamedTuple):
    """What a snapshot holds, in the present format."""

    assets: list[dict[str, Any]]  # the JSON entry of each
    stacks: list[Stack]


def pack(contents: SnapshotContents) -> bytes:
    arrays = {
        f"{number}/{name}/{key}": np.ascontiguousarray(array)  # safetensors ignores strides
        for number, stack in enumerate(contents.stacks)
        for name, part in stack.items()
        for key, array in part.arrays.items()
    }
    versions = [{name: part.version for name, part in stack.items()} for stack in contents.stacks]
    index = json.dumps({"versions": versions, "assets": contents.assets}, separators=(",", ":")).encode()
    body = safetensors.numpy.save(arrays | {"index": np.frombuffer(index, np.uint8)})
    return FORMAT.seal(_with_header(zlib.compress, body))


def unpack(snapshot: bytes) -> SnapshotContents:
    """Read a snapshot of this format or an earlier one. One that is damaged or newer is refused whole."""
    version, body = FORMAT.unseal(snapshot)
    arrays = safetensors.numpy.load(_with_header(zlib.decompress, body) if version >= 3 else body)
    index = json.loads(arrays.pop("index").tobytes())
    if version == 1:
        index, arrays = format_1.to_format_2(index, arrays)
    stacks = [{name: SavedPart(number, {}) for name, number in versions.items()} for versions in index["versions"]]
    for path, array in arrays.items():
        stack, name, key = path.split("/", 2)
        stacks[int(stack)][name].arrays[key] = array
    return SnapshotContents(index["assets"], stacks)


def _with_header(converted: Callable[[memoryview], bytes], file: bytes) -> bytes:
    """A safetensors file with its header converted."""
    [length] = _LENGTH.unpack_from(file)
    rest = memoryview(file)[_LENGTH.size :]
    header = converted(rest[:length])
    return b"".join([_LENGTH.pack(len(header)), header, rest[length:]])


def one_asset(stack: Stack, place: int) -> Stack:
    """The parts of the asset at this place in a stack."""
    return {
        name: SavedPart(part.version, {key: array[place, ...] for key, array in part.arrays.items()})
        for name, part in stack.items()
    }


def stack_of_one(parts: Stack) -> Stack:
    """The stack that holds only one asset's parts."""
    return {
        name: SavedPart(part.version, {key: array[None] for key, array in part.arrays.items()})
        for name, part in parts.items()
    }
