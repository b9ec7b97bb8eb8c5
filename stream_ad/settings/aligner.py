"""How single tag values become rows."""

import re
from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from stream_ad.settings.section import Section

PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")


class TagRule(Section):
    """One `[[aligner.rules]]` table: which asset and sensor some tags belong to."""

    tag: str = Field(min_length=1)
    """The tags' name, in any letter case. `*` stands for any text; `{word}` does too, and keeps it."""
    asset: str | None = Field(None, min_length=1)
    """The asset, which may use the kept texts. If unset: `{asset}`, or else what it would be without a rule."""
    sensor: str | None = Field(None, min_length=1)
    """The sensor, which may use the kept texts. If unset: `{sensor}`, or else what it would be without a rule."""
    max_age_s: PositiveFloat | None = None
    """Overrides `aligner.max_age_s` for these tags."""

    @model_validator(mode="after")
    def _known_placeholders(self) -> Self:
        kept = PLACEHOLDER.findall(self.tag)
        if len(set(kept)) < len(kept):
            raise ValueError(f"{self.tag!r} uses one placeholder twice")
        for word in PLACEHOLDER.findall(f"{self.asset} {self.sensor}"):
            if word not in kept:
                raise ValueError(f"{{{word}}} does not appear in the tag {self.tag!r}")
        return self


class AlignerSettings(Section):
    """The `[aligner]` table, which serves live producers and long tables alike."""

    period_s: float | None = Field(None, ge=0.001, le=31 * 86_400)
    """The time between rows. If unset: 1 s for a live source, and a file's own period."""
    max_age_s: PositiveFloat | None = None
    """How long a tag's last value stands before it is missing. If unset: ten periods, and 300 s at least."""
    wait_s: float = Field(2.0, ge=0, le=86_400)
    """How long a row waits for late tags."""
    use_arrival_time: bool = False
    """Live sources only: ignore their times, for when their clocks are wrong or disagree."""
    rules: tuple[TagRule, ...] = ()
    """The first rule that matches names a tag's asset and sensor. If there are rules, other tags are left out."""
