"""The patterns that a class of assets shares, and their file.

The file is safetensors: the arrays of `Patterns`, and one metadata entry, `stream-ad patterns`, whose JSON holds the
format's version, the names and the digest.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from stream_ad.arrays import Floats
from stream_ad.errors import StreamAdError

KEY, VERSION = "stream-ad patterns", 1
ARRAYS = ("means", "covariances", "offsets", "quirks", "slow", "calibration")


@dataclass(frozen=True, eq=False)
class Patterns:
    """In pattern k, an asset's rows are Gaussian around `means[k]` + its offset + its quirk in k. In plant units."""

    sensors: tuple[str, ...]
    totalisers: tuple[str, ...]  # the sensors that count as increments per sampling period
    means: Floats  # [pattern, sensor]
    covariances: Floats  # [pattern, sensor, sensor]: of one asset's rows; their inverses are sparse
    offsets: Floats  # [sensor, sensor]: the covariance, over assets, of the offset that holds in every pattern
    quirks: Floats  # [pattern, sensor]: the variance, over assets, of the offset that holds in one pattern only
    slow: Floats  # [sensor, sensor]: the part of the whitened errors' covariance that averaging does not remove
    calibration: Floats  # [row, statistic]: `Membership`'s, in runs of rows of healthy assets that had only just joined

    @cached_property
    def digest(self) -> int:
        """A hash of the contents. It fits an int64, and is positive."""
        sha = hashlib.sha256(json.dumps([self.sensors, self.totalisers]).encode())
        for name in ARRAYS:
            sha.update(str(getattr(self, name).shape).encode() + getattr(self, name).tobytes())
        return int.from_bytes(sha.digest()[:8]) >> 1 or 1

    def among(self, sensors: Sequence[str]) -> "Patterns":
        """The marginal law of some of its sensors, in their order."""
        at = np.array([self.sensors.index(name) for name in sensors], np.int64)
        return Patterns(
            tuple(sensors),
            tuple(name for name in self.totalisers if name in sensors),
            self.means[:, at],
            self.covariances[:, at[:, None], at],
            self.offsets[at[:, None], at],
            self.quirks[:, at],
            self.slow[at[:, None], at],
            self.calibration,
        )

    def save(self, path: Path | str) -> None:
        """Write the file. A reader finds either the former file or the whole new one."""
        head = {"version": VERSION, "sensors": self.sensors, "totalisers": self.totalisers, "digest": self.digest}
        arrays = {name: np.ascontiguousarray(getattr(self, name)) for name in ARRAYS}
        partial = Path(f"{path}.partial")
        try:
            partial.write_bytes(safetensors.numpy.save(arrays, {KEY: json.dumps(head)}))
            partial.replace(path)
        except OSError as error:
            raise StreamAdError(f"cannot write {path}: {error.strerror}") from error

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a file that `save` wrote, or raise a `StreamAdError` that says what is wrong with it."""
        if not Path(path).is_file():
            raise StreamAdError(f"there is no patterns file {path}; `stream-ad patterns` makes one")
        try:
            with safe_open(path, "numpy") as file:
                head = json.loads(file.metadata()[KEY])
                if head["version"] > VERSION:
                    raise StreamAdError(f"{path} has format {head['version']}, newer than this release's; upgrade")
                patterns = cls(tuple(head["sensors"]), tuple(head["totalisers"]), *map(file.get_tensor, ARRAYS))
            if patterns.digest != head["digest"]:
                raise StreamAdError(f"the patterns file {path} is damaged: its checksum does not match")
        except OSError as error:
            raise StreamAdError(f"cannot read the patterns file {path}: {error.strerror or error}") from error
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise StreamAdError(f"{path} is not a patterns file, or is damaged") from error
        return patterns
