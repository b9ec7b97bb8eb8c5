"""The plant as a tree: where each asset stands, and which assets are of one class."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from stream_ad.branches import as_seen, branch_from, branches_down_to, is_within, levels_of, tidy_branch
from stream_ad.settings.plant import PlantSettings

if TYPE_CHECKING:
    from stream_ad.recordings.asset_table import ListedAsset

_REMEMBERED_ASSETS = 200_000
_WORD = re.compile(r"[^\W\d_]+")


class PlantTree:
    """Places any asset's name, known or not: by the plant's table if that has it, and otherwise by the name itself.

    Making one reads the table, and raises `StreamAdError` if that cannot be done.
    """

    def __init__(self, settings: PlantSettings) -> None:
        self._separator = settings.separator
        self._by_name: dict[str, ListedAsset] = {}
        if settings.table:
            from stream_ad.recordings.asset_table import read_asset_table  # its libraries are slow to load

            self._by_name = read_asset_table(settings.table, settings.levels)
        self._by_folded_name = {as_seen(name).casefold(): listed for name, listed in self._by_name.items()}
        self.branch_of = lru_cache(_REMEMBERED_ASSETS)(self._find_branch)
        self.class_of = lru_cache(_REMEMBERED_ASSETS)(self._find_class)

    @property
    def has_table(self) -> bool:
        return bool(self._by_name)

    @property
    def in_table(self) -> list[str]:
        """The assets that the table places."""
        return list(self._by_name)

    def levels(self, asset: str) -> tuple[str, ...]:
        """The branches above an asset, from the root down."""
        return levels_of(self.branch_of(asset))

    def holds(self, branch: str, asset: str) -> bool:
        """Whether an asset is in a branch, at any depth."""
        return not branch or is_within(self.branch_of(asset), tidy_branch(branch))

    def peers(self, asset: str, among: Iterable[str]) -> list[str]:
        """The other assets of its class, the nearest in the tree first."""
        its_class = self.class_of(asset)
        its_branches = set(branches_down_to(self.branch_of(asset)))

        def shared_branches(other: str) -> int:
            return len(its_branches.intersection(branches_down_to(self.branch_of(other))))

        alike = [other for other in among if other != asset and self.class_of(other) == its_class]
        return sorted(alike, key=lambda other: (-shared_branches(other), other))

    def only_in_table(self, known: Iterable[str]) -> list[str]:
        """The assets of the table that are none of `known`: mistyped there, or not connected."""
        if not self._by_name:
            return []
        found = {listed.name for listed in map(self._listed, known) if listed}
        return [name for name in self._by_name if name not in found]

    def _listed(self, asset: str) -> "ListedAsset | None":
        return self._by_name.get(asset) or self._by_folded_name.get(as_seen(asset).casefold())

    def _find_branch(self, asset: str) -> str:
        """The branch in which an asset stands directly."""
        if (listed := self._listed(asset)) and listed.branch:
            return listed.branch
        *above, _ = asset.split(self._separator)
        return branch_from(above)

    def _find_class(self, asset: str) -> str:
        """What kind of machine an asset is. Without a word from the table, it is the words of its own name.

        `P-101A` and `21-P-7` are both of the class `p`. A name that is only a number takes the words of its branch.
        """
        if (listed := self._listed(asset)) and listed.asset_class:
            return listed.asset_class
        own_name = asset.split(self._separator)[-1]
        for name in (own_name, *reversed(self.levels(asset))):
            if words := _WORD.findall(name.casefold()):
                ends_in_a_letter = len(words) > 1 and len(words[-1]) == 1 and words[-1].isascii()
                return " ".join(words[:-1] if ends_in_a_letter else words)
        return ""
