"""The header of a stored file: four letters, the format's version in two bytes, and the SHA-256 of the rest."""

import hashlib
import struct
from typing import NamedTuple

from stream_ad.errors import StreamAdError

HEADER = struct.Struct(">4sH32s")


class SealedFormat(NamedTuple):
    """A kind of file, and the version of it that this release writes."""

    noun: str  # what messages call such a file
    magic: bytes
    version: int

    def seal(self, body: bytes) -> bytes:
        return HEADER.pack(self.magic, self.version, hashlib.sha256(body).digest()) + body

    def version_of(self, sealed: bytes) -> int:
        """The version of a file, from its first bytes. One of another kind, or a newer one, is refused."""
        if len(sealed) < HEADER.size or not sealed.startswith(self.magic):
            raise StreamAdError(f"this is not a {self.noun}, or only the first few bytes of one")
        version: int = HEADER.unpack_from(sealed)[1]
        if version > self.version:
            newer = f"format {version}, newer than this release's {self.version}"
            raise StreamAdError(f"the {self.noun} has {newer}; upgrade")
        return version

    def unseal(self, sealed: bytes) -> tuple[int, bytes]:
        """A file's version and body. One that is damaged is refused whole."""
        version = self.version_of(sealed)
        body = sealed[HEADER.size :]
        if version < 1 or hashlib.sha256(body).digest() != HEADER.unpack_from(sealed)[2]:
            raise StreamAdError(f"the {self.noun} is damaged or was only half written: its checksum does not match")
        return version, body
