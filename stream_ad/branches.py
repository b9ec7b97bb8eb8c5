"""How the branches of a plant are named: their levels, joined with `/`. The name of the whole plant is empty."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

_SLASH_WITHIN_A_LEVEL = "\N{DIVISION SLASH}"


def as_seen(text: str) -> str:
    """One spelling for texts that look the same, as they do with a no-break space or a doubled one."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def branch_from(levels: Iterable[str]) -> str:
    """The name of the branch with these levels. A `/` within one becomes a sign that only looks like it."""
    return "/".join(level.replace("/", _SLASH_WITHIN_A_LEVEL) for level in map(as_seen, levels) if level)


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
    """The whole plant, each branch on the way down from it, and the branch itself."""
    levels = levels_of(branch)
    for depth in range(len(levels) + 1):
        yield "/".join(levels[:depth])
