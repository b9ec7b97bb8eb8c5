"""Why a value that a producer has yielded is left out, or counts as missing."""

import reprlib
from collections.abc import Callable

from producers.log import RecurringWarnings
from producers.runtime.arrays import LONGEST_ARRAY
from stream_ad.aligning.tags import Tag, full_name

NO_NUMBERS = "left out values that are not numbers; the text of a state is sent if monitor.states names it"
TEXT_FOR_NUMBER = "text from a tag that has given numbers counts as missing"
BAD_QUALITY = "values of bad quality count as missing"
NO_ZONE = "left out values whose zone is an abbreviation of no certain meaning; set --timezone"
NO_TIME = "left out values whose time is neither ISO 8601 nor a count since 1970; see aligner.use_arrival_time"
LONG_ARRAYS = (
    f"left out arrays of more than {LONGEST_ARRAY} values; for a waveform of no stated rate, set vibration.rate_hz"
)
EMPTY_ARRAYS = "left out empty arrays"

_LARGE_TYPES = (list, dict, bytes, int)


class TagLosses:
    """Reports the losses of tags, but for those that the settings ignore."""

    def __init__(self, warnings: RecurringWarnings, is_ignored: Callable[[Tag], bool]) -> None:
        self.is_ignored = is_ignored
        self._warnings = warnings

    def report(self, tag: Tag, reason: str, value: object = None, topic: str | None = None) -> None:
        """The log shows the `value`, if one is given. Without a `topic`, the one that was noted for the tag counts."""
        if not self.is_ignored(tag):
            name = full_name(tag)
            example = name if value is None else f"{name} = {shown(value)}"
            self._warnings.drop(topic or self._warnings.topic_of(tag), reason, name, example)


def shown(value: object) -> str:
    """A value for the log, which takes little time however large it is."""
    return reprlib.repr(value) if isinstance(value, _LARGE_TYPES) else str(value)
