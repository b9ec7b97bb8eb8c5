"""Settings that say who is told of which alarms by e-mail, chat and push."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from stream_ad.settings.section import Section


def check_name(name: str) -> str:
    """The message does not quote a bad name, since it may be an address in the wrong place."""
    if not re.fullmatch(r"[a-z0-9_-]{1,60}", name):
        raise ValueError(
            "expected a name of up to 60 small letters, digits, _ and -, such as control_room; "
            "an address is given a name under notifier.recipients"
        )
    return name


def _one_or_several(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


Names = Annotated[tuple[Annotated[str, AfterValidator(check_name)], ...], BeforeValidator(_one_or_several)]
Words = Annotated[tuple[str, ...], BeforeValidator(_one_or_several)]


class RouteSettings(Section):
    """A `[notifier.routes.NAME]` table: which alarms go to which recipients. Every route that matches is followed."""

    to: Names = ()
    """The recipients who are told at once."""
    branches: Words = ()
    """The branches of the plant that it covers, such as `north/line-1`. If empty, the whole plant."""
    least_priority: Literal["low", "medium", "high"] = "low"
    """Alarms of a lower priority are left out."""
    kinds: Words = ()
    """The kinds of alarm that it covers, such as `anomaly` or `no_data`. If empty, all."""
    escalate_to: Names = ()
    """The recipients who are told if an alarm still stands unacknowledged after `escalate_after_s`."""
    escalate_after_s: float = Field(900, gt=0, le=7 * 86_400)
    """How long operators have to acknowledge."""

    @model_validator(mode="after")
    def _tells_somebody(self) -> Self:
        if not self.to and not self.escalate_to:
            raise ValueError("a route needs to, escalate_to or both")
        return self
