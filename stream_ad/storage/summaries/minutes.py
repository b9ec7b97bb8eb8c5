"""What an asset was doing, as one letter for each minute. A capital means that it was in alarm."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from stream_ad.results import Status
from stream_ad.storage.periods import HOUR_MS, MINUTE_MS, Period
from stream_ad.storage.summaries.records import ScoreSummary, decode
from stream_ad.storage.summaries.tables import ROWS, MinuteOfRows, Piece, SummaryTables

NO_ROWS = "."
HEALTHY = "h"  # every row was watched, and within the limit
STATUS_OF_LETTER = {
    HEALTHY: Status.watching,
    "w": Status.watching,
    "u": Status.warming_up,
    "n": Status.no_values,
    "a": Status.adopting,
    "o": Status.off,
    "s": Status.settling,
    "x": Status.unscored,
}
_LETTER_OF_STATUS = {status.name: letter for letter, status in STATUS_OF_LETTER.items() if letter != HEALTHY}
_GAP_STEPS = 3  # a step between rows that is more than this many long ones is a gap

Letters = NDArray[np.uint8]  # [minute]


class Minutes:
    """The letters of some assets through a period of whole minutes."""

    def __init__(self, period: Period) -> None:
        self.period = period
        length = period.length_ms // MINUTE_MS
        self._letters: dict[str, bytearray] = defaultdict(lambda: bytearray(NO_ROWS * length, "ascii"))

    @property
    def assets(self) -> list[str]:
        return list(self._letters)

    def read(self, tables: SummaryTables, asset: str | None, piece: Piece) -> None:
        """Fill in a piece for one asset, or for all."""
        for stored in tables.summaries("score", piece.width_ms, asset, None, piece.period.widened(HOUR_MS)):
            self._enter(stored.asset, stored.start_ms, decode(stored, ScoreSummary).minutes)
        if piece.width_ms == ROWS:
            for minute in tables.minutes(asset, piece.period):
                self._letters[minute.asset][self._place(minute.start_ms)] = ord(_letter(minute))

    def letters(self, asset: str) -> Letters:
        return np.frombuffer(self._letters[asset], np.uint8)

    def text(self, asset: str, period: Period) -> str:
        return self._letters[asset][self._place(period.start_ms) : self._place(period.end_ms) + 1].decode()

    def at(self, asset: str, times_ms: NDArray[np.int64]) -> Letters:
        """The letter at each time at which the asset had a row. If thinning left a minute empty, nothing changed."""
        letters = self.letters(asset)
        latest = np.maximum.accumulate(np.where(letters != ord(NO_ROWS), np.arange(len(letters)), 0))
        return letters[latest[(times_ms - self.period.start_ms) // MINUTE_MS]]

    def _place(self, time_ms: int) -> int:
        return (time_ms - self.period.start_ms) // MINUTE_MS

    def _enter(self, asset: str, start_ms: int, text: str) -> None:
        """Put in the letters from a time on, as far as they lie in the period. A minute with no rows erases none."""
        letters = self._letters[asset]
        place = self._place(start_ms)
        new = text[max(-place, 0) : len(letters) - place].encode()
        places = slice(max(place, 0), max(place, 0) + len(new))
        if letters[places].strip(NO_ROWS.encode()):
            new = bytes(old if each == ord(NO_ROWS) else each for old, each in zip(letters[places], new, strict=True))
        letters[places] = new


def read_minutes(tables: SummaryTables, asset: str | None, period: Period, pieces: Iterable[Piece]) -> Minutes:
    minutes = Minutes(period)
    for piece in pieces:
        minutes.read(tables, asset, piece)
    return minutes


def held(letters: Letters) -> Letters:
    """The letters with each row held until the next, so that only real gaps have no rows.

    What is a gap follows from the asset's own steps. Before one, a row holds for a usual step.
    """
    places = np.flatnonzero(letters != ord(NO_ROWS))
    if len(places) in (0, 1, len(letters)):
        return letters
    steps = np.diff(places, append=len(letters))
    ordered = np.sort(steps[:-1])
    usual = ordered[(len(ordered) - 1) // 2]
    longest = _GAP_STEPS * ordered[3 * (len(ordered) - 1) // 4]  # thinned scores come at uneven steps
    holds = np.where(steps <= longest, steps, usual)

    latest = np.repeat(np.arange(len(places)), steps)  # for each minute from the first row on
    is_held = np.arange(places[0], len(letters)) - places[latest] < holds[latest]
    result = letters.copy()
    result[places[0] :][is_held] = letters[places[latest[is_held]]]
    if places[0] < longest:  # the row before the first is out of sight
        result[: places[0]] = letters[places[0]]
    return result


def counted(letters: Letters) -> dict[str, int]:
    """How many minutes have each letter, but for those with no rows."""
    counts = np.bincount(letters)
    return {chr(code): int(counts[code]) for code in np.flatnonzero(counts).tolist() if code != ord(NO_ROWS)}


def _letter(minute: MinuteOfRows) -> str:
    letter = _LETTER_OF_STATUS[minute.status]
    if minute.alarm:
        return letter.upper()
    is_within_limit = minute.highest_score is not None and minute.highest_score < 1
    is_healthy = minute.status == Status.watching.name and minute.lowest_mode > 0 and is_within_limit
    return HEALTHY if is_healthy else letter
