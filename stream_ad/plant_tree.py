"""The plant as a tree: where each asset stands, and which assets are of one class."""

import re
from collections.abc import Iterable
from os.path import commonprefix

from stream_ad.settings.plant import PlantSettings


class PlantTree:
    """Places any asset's name, known or not. A branch is named by its levels joined with `/`; the root's is empty."""

    def __init__(self, settings: PlantSettings) -> None:
        self._separator = settings.separator

    def levels(self, asset: str) -> tuple[str, ...]:
        """The branches above an asset, from the root down."""
        *above, _ = asset.split(self._separator)
        return tuple(level for level in above if level)

    def holds(self, branch: str, asset: str) -> bool:
        """Whether an asset is in a branch, at any depth."""
        wanted = tuple(level for level in branch.split("/") if level)
        return self.levels(asset)[: len(wanted)] == wanted

    def class_of(self, asset: str) -> str:
        """What kind of machine an asset is: its own name without its number."""
        own_name = asset.split(self._separator)[-1]
        return re.sub(r"[\W_]*\d.*", "", own_name).casefold()

    def peers(self, asset: str, among: Iterable[str]) -> list[str]:
        """The other assets of its class, the nearest in the tree first."""
        its_class = self.class_of(asset)
        its_levels = self.levels(asset)
        alike = [other for other in among if other != asset and self.class_of(other) == its_class]
        return sorted(alike, key=lambda other: (-len(commonprefix([its_levels, self.levels(other)])), other))
