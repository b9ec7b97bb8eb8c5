"""Which sensors are states, whose text counts: those that `states` names, and those that `off_when` holds to a text."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from glob import escape

from stream_ad.conditions import Condition
from stream_ad.settings import Settings
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.sensor_names import is_named
from stream_ad.texts import Texts, is_code
from stream_ad.wording import listed

KEPT_TEXTS = 40  # of one state. Later ones still count, but have no name in a sentence


def state_names(settings: MonitorSettings) -> tuple[str, ...]:
    """The names and patterns of an asset's states."""
    return _state_names(settings.states, settings.off_when)


def is_state(sensor: str, settings: MonitorSettings) -> bool:
    return _is_state(sensor, settings.states, settings.off_when)


def all_state_names(settings: Settings) -> tuple[str, ...]:
    """The names and patterns of the states of any asset."""
    overrides = [(tuple(table.get("states", ())), table.get("off_when")) for table in settings.assets.values()]
    of_some = [name for states, off_when in overrides for name in _state_names(states, off_when)]
    return tuple(dict.fromkeys([*state_names(settings.monitor), *of_some]))


def with_more_states(settings: Settings, names: Sequence[str]) -> Settings:
    """The same settings, where these are states of every asset too."""
    assets = {
        pattern: table | {"states": [*table["states"], *names]} if "states" in table else table
        for pattern, table in settings.assets.items()
    }
    monitor = settings.monitor.model_copy(update={"states": (*settings.monitor.states, *names)})
    return settings.model_copy(update={"monitor": monitor, "assets": assets})


def unseen_states(settings: MonitorSettings, seen: Mapping[str, Texts]) -> Iterator[str]:
    """In words, each text of `off_when` that is not among those which its sensor has had."""
    for compared in Condition.parse(settings.off_when).with_text if settings.off_when else ():
        texts = seen.get(compared.sensor)
        if texts is None or len(texts) >= KEPT_TEXTS or compared.value in texts or not is_code(compared.value):
            continue
        had = f"it has been {listed(map(repr, texts.values()), 12)}" if texts else "it has had no text"
        yield f"off_when names {compared.text!r}, which {compared.sensor!r} has not been so far; {had}"


@lru_cache(maxsize=256)
def _state_names(states: tuple[str, ...], off_when: str | None) -> tuple[str, ...]:
    compared = Condition.parse(off_when).with_text if off_when else ()
    return tuple(dict.fromkeys([*states, *(escape(each.sensor) for each in compared)]))


@lru_cache(maxsize=4096)
def _is_state(sensor: str, states: tuple[str, ...], off_when: str | None) -> bool:
    return is_named(sensor, _state_names(states, off_when))
