"""Decides which asset and sensor a tag belongs to, by the rules of `[aligner]`."""

import re
from typing import NamedTuple, Self

from stream_ad.settings.aligner import PLACEHOLDER, TagRule

# A name in the source, or the asset and sensor if the source keeps them apart. Rules see those as `asset/sensor`.
Tag = str | tuple[str, str]


class TagTarget(NamedTuple):
    """The sensor that a tag's values are for."""

    asset: str  # empty if nothing names one
    sensor: str
    max_age_s: float | None  # how long a value holds, if the tag's rule says so


class PlacedTag(tuple[str, str]):
    """An asset and a sensor that are settled already, so that no rule applies to them."""

    target: TagTarget

    @classmethod
    def of(cls, target: TagTarget) -> Self:
        tag = cls((target.asset, target.sensor))
        tag.target = target
        return tag


def full_name(tag: Tag) -> str:
    """The tag as rules and messages spell it."""
    return tag if isinstance(tag, str) else "/".join(tag)


class TagRules:
    """Maps tags to sensors by the first rule that matches.

    Where no rule names them, a tag is a sensor of `default_asset`. Without one of those, the tag splits into asset
    and sensor at its last slash, or else at its last dot.
    """

    def __init__(self, rules: tuple[TagRule, ...], default_asset: str | None = None) -> None:
        self._rules = [(_compile_template(rule.tag), rule) for rule in rules]
        self._default_asset = default_asset

    def target(self, tag: Tag) -> TagTarget | None:
        """The tag's asset and sensor, or `None` if there are rules and none of them matches."""
        if isinstance(tag, PlacedTag):
            return tag.target
        asset, sensor = self._split(tag)
        if not self._rules:
            return TagTarget(asset, sensor, max_age_s=None)
        for pattern, rule in self._rules:
            if match := pattern.fullmatch(full_name(tag)):
                captured = match.groupdict()
                return TagTarget(
                    asset=_fill_template(rule.asset, captured) if rule.asset else captured.get("asset", asset),
                    sensor=_fill_template(rule.sensor, captured) if rule.sensor else captured.get("sensor", sensor),
                    max_age_s=rule.max_age_s,
                )
        return None

    def _split(self, tag: Tag) -> tuple[str, str]:
        if not isinstance(tag, str):
            return tag
        if self._default_asset is not None:
            return self._default_asset, tag
        asset, _, sensor = tag.rpartition("/" if "/" in tag else ".")
        return asset, sensor


def _compile_template(template: str) -> re.Pattern[str]:
    """A rule's `tag` as a regular expression, in which `*` matches anything and `{word}` captures."""
    pieces = PLACEHOLDER.split(template)  # text, word, text, ..., text
    pieces[::2] = [".*".join(map(re.escape, text.split("*"))) for text in pieces[::2]]
    pieces[1::2] = [f"(?P<{word}>.+)" for word in pieces[1::2]]
    return re.compile("".join(pieces), re.IGNORECASE)


def _fill_template(template: str, captured: dict[str, str]) -> str:
    return PLACEHOLDER.sub(lambda placeholder: captured[placeholder[1]], template)
