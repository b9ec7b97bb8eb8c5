"""The model file: plain arrays and JSON, and never code.

It is `SADM`, the format's version in two bytes, the SHA-256 of the rest, and a safetensors file. Its array `cards`
holds a JSON list. The array `0` holds the first card's model, in the format of a snapshot, and so on.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError

from stream_ad.errors import StreamAdError
from stream_ad.monitoring.models.cards import ModelCard
from stream_ad.state.sealing import HEADER, SealedFormat

FORMAT = SealedFormat("model file", b"SADM", version=1)

_CARDS = TypeAdapter(list[ModelCard])


@dataclass(frozen=True)
class AssetModel:
    """One asset's model, and its card."""

    card: ModelCard
    packed: bytes

    @cached_property
    def id(self) -> str:
        """What the journal calls it."""
        return hashlib.sha256(self.packed).hexdigest()[:12]


@dataclass(frozen=True)
class ModelFile:
    """The models of one or more assets."""

    models: dict[str, AssetModel]  # by asset

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file:
                header = file.read(HEADER.size)
                FORMAT.version_of(header)  # before a large file of another kind is read
                return cls.from_bytes(header + file.read())
        except OSError as error:
            raise StreamAdError(f"cannot read the model {path}: {error.strerror or error}") from error
        except StreamAdError as error:
            raise StreamAdError(f"{path}: {error}") from error

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        _, body = FORMAT.unseal(data)
        try:
            arrays = safetensors.numpy.load(body)
            cards = _CARDS.validate_json(arrays["cards"].tobytes())
            return cls({card.asset: AssetModel(card, arrays[str(place)].tobytes()) for place, card in enumerate(cards)})
        except (SafetensorError, ValidationError, KeyError) as error:
            raise StreamAdError("the model file is damaged: it does not hold cards and their models") from error

    def to_bytes(self) -> bytes:
        contents = {str(place): model.packed for place, model in enumerate(self.models.values())}
        contents["cards"] = _CARDS.dump_json([model.card for model in self.models.values()])
        arrays = {name: np.frombuffer(content, np.uint8) for name, content in contents.items()}
        return FORMAT.seal(safetensors.numpy.save(arrays))

    def write(self, path: Path) -> None:
        """Write it whole or not at all. A file of another kind is never replaced."""
        refuse_to_replace(path)
        draft = path.with_name(f".{path.name}.part")
        try:
            draft.write_bytes(self.to_bytes())
            draft.replace(path)
        except OSError as error:
            raise StreamAdError(f"cannot write {path}: {error.strerror or error}") from error
        finally:
            draft.unlink(missing_ok=True)


def refuse_to_replace(path: Path) -> None:
    """Raise `StreamAdError` unless a model file can be written at this path without loss."""
    try:
        with path.open("rb") as file:
            start = file.read(len(FORMAT.magic))
    except FileNotFoundError:
        if not path.parent.is_dir():
            raise StreamAdError(f"cannot write {path}: there is no folder {path.parent}") from None
        return
    except OSError as error:
        raise StreamAdError(f"cannot write {path}: {error.strerror or error}") from error
    if start not in (b"", FORMAT.magic):
        raise StreamAdError(f"{path} is not a model file, and would be overwritten; choose another --out")
