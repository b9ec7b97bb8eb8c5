"""The plant as a tree: where each asset stands, and which assets are of one class."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from stream_ad.settings.plant import PlantSettings

_REMEMBERED_ASSETS = 200_000
_SLASH_WITHIN_A_LEVEL = "\N{DIVISION SLASH}"
_WORD = re.compile(r"[^\W\d_]+")


class PlantTree:
    """Places any asset's name, known or not. A branch is named by its levels joined with `/`; the root's is empty."""

    def __init__(self, settings: PlantSettings) -> None:
        self._separator = settings.separator
        self.branch_of = lru_cache(_REMEMBERED_ASSETS)(self._find_branch)
        self.class_of = lru_cache(_REMEMBERED_ASSETS)(self._find_class)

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

    def _find_branch(self, asset: str) -> str:
        """The branch in which an asset stands directly."""
        *above, _ = asset.split(self._separator)
        return branch_from(above)

    def _find_class(self, asset: str) -> str:
        """What kind of machine an asset is: the words of its own name, without what tells it from its like.

        `P-101A` and `21-P-7` are both of the class `p`. A name that is only a number takes the words of its branch.
        """
        for name in reversed(asset.split(self._separator)):
            if words := _WORD.findall(name.casefold()):
                ends_in_a_letter = len(words) > 1 and len(words[-1]) == 1 and words[-1].isascii()
                return " ".join(words[:-1] if ends_in_a_letter else words)
        return ""


def branch_from(levels: Iterable[str]) -> str:
    """The name of the branch with these levels. A `/` within one becomes a sign that only looks like it."""
    stripped = (level.strip() for level in levels)
    return "/".join(level.replace("/", _SLASH_WITHIN_A_LEVEL) for level in stripped if level)


def levels_of(branch: str) -> tuple[str, ...]:
    return tuple(branch.split("/")) if branch else ()


@lru_cache(1000)
def tidy_branch(typed: str) -> str:
    """A branch as a person may write it, such as `/north/ line-1/`, as it is named here."""
    return branch_from(typed.split("/"))


def is_within(inner: str, outer: str) -> bool:
    """Whether a branch is another, or lies below it."""
    return not outer or inner == outer or inner.startswith(f"{outer}/")


def branches_down_to(branch: str) -> Iterator[str]:
    """The root, each branch on the way down from it, and the branch itself."""
    levels = levels_of(branch)
    for depth in range(len(levels) + 1):
        yield "/".join(levels[:depth])
