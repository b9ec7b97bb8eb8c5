"""The text among the values of recordings. That of states is kept, as codes, and any other is missing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.readings import Readings
from stream_ad.recordings.track import Track
from stream_ad.settings import Settings
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.states import is_state, unseen_states
from stream_ad.texts import UNUSABLE, Texts, are_codes, coded, without_codes
from stream_ad.wording import counted, listed

KEPT_TEXTS = 10_000
KEPT_STATES = 200  # of one asset's sensor
MOST_NAMED = 1000  # sensors whose text is counted by name
FEW = 12  # texts, up to which a sensor is suggested as a state


class RecordedTexts:
    """What the codes among some recordings' values stand for, and which text was left out."""

    def __init__(self, settings: Settings) -> None:
        self.states: dict[str, dict[str, dict[float, str]]] = defaultdict(dict)  # by asset, sensor and code
        self._settings_of = lru_cache(settings.limits.assets)(settings.for_asset)
        self._by_code: dict[float, str] = {}
        self._blanked: Counter[str] = Counter()  # by sensor: the texts that came as codes
        self._left_out: dict[str, Counter[str]] = {}  # by sensor and text: those too, and those of tables' cells

    def learn(self, texts: Texts | None) -> None:
        """Note what some codes stand for."""
        if texts and len(self._by_code) < KEPT_TEXTS:
            self._by_code |= {code: text for code, text in texts.items() if code not in self._by_code}

    def coded(self, text: str) -> float:
        """A cell's text as a value."""
        return coded(text, self._by_code if len(self._by_code) < KEPT_TEXTS else {})

    def sift(self, asset: str, names: Sequence[str], values: Floats) -> None:
        """Make the text in an asset's `[row, name]` missing, unless it is a state."""
        if not self._by_code:
            return
        is_text = are_codes(values)
        for column in np.flatnonzero(is_text.any(0)).tolist():
            sensor, left_out = names[column], is_text[:, column]
            if is_state(sensor, self._settings_of(asset)):
                left_out = values[:, column] == UNUSABLE
                self._note_states(asset, sensor, values[is_text[:, column] & ~left_out, column])
            if left_out.any():
                by_code = Counter(values[left_out, column].tolist())
                self.note_left_out(sensor, ((self._by_code.get(code, "…"), count) for code, count in by_code.items()))
                self._blanked[sensor if sensor in self._left_out else "…"] += by_code.total()
                values[left_out, column] = np.nan

    def note_left_out(self, sensor: str, counts: Iterable[tuple[str, int]]) -> None:
        """Count a sensor's texts, until there are more than a state would have."""
        if sensor in self._left_out or len(self._left_out) < MOST_NAMED:
            seen = self._left_out.setdefault(sensor, Counter())
            for text, count in counts:
                if len(seen) <= FEW:
                    seen[text] += count

    def likely_states(self, tracks: Iterable[Track]) -> dict[str, list[str]]:
        """By sensor, the texts of those that have had a few again and again, and no number but 0 and 1."""
        recurring = {
            sensor: [text for text, _ in seen.most_common()]
            for sensor, seen in self._left_out.items()
            if 0 < len(seen) <= FEW and seen.total() > 2 * len(seen)
        }
        switches = set()
        for track in tracks if recurring else ():
            for sensor, ends in zip(track.sensors, track.survey.ranges, strict=True):
                if set(ends) <= {0, 1}:
                    switches.add(sensor)
                else:
                    recurring.pop(sensor, None)
        return {sensor: texts for sensor, texts in recurring.items() if len(texts) > 1 or sensor in switches}

    def losses(self) -> Iterator[str]:
        """A warning about the text that `sift` has made missing. Tables warn of their own cells."""
        if self._blanked:
            example = next(iter(self._left_out.get(next(iter(self._blanked)), "…")))
            values = f"{counted(self._blanked.total(), 'value')} of {listed(self._blanked)}"
            yield f"text counts as missing in {values}, such as {example!r}"

    def warnings(self, tracks: Mapping[str, Track]) -> Iterator[str]:
        """Those about states that no setting names, and about states of `off_when` that never come."""
        for sensor, texts in self.likely_states(tracks.values()).items():
            yield f"{sensor!r} is {listed(map(repr, texts))}; if those are operating states, name it in monitor.states"
        for asset, track in tracks.items():
            seen = {sensor: track.states.get(sensor, {}) for sensor in track.sensors}
            yield from (f"{asset}: {warning}" for warning in unseen_states(self._settings_of(asset), seen))

    def _note_states(self, asset: str, sensor: str, codes: Floats) -> None:
        seen = self.states[asset].setdefault(sensor, {})
        for code in dict.fromkeys(codes.tolist()):
            if len(seen) < KEPT_STATES and code in self._by_code:
                seen.setdefault(code, self._by_code[code])


def with_own_states(window: Readings, settings: MonitorSettings) -> Readings:
    """A track's window, where a state that was read for the sake of other settings is a sensor without values."""
    if not window.texts:
        return window
    [sensors] = window.sensors
    is_named = [is_state(sensor, settings) for sensor in sensors]
    values = window.values.reshape(-1, len(sensors))
    return replace(window, values=np.where(is_named, values, without_codes(values)).ravel())
