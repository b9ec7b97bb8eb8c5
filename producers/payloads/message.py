"""What the readers of all formats know of the message in hand, and of a place in it."""

from collections import ChainMap
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from producers.log import RecurringWarnings
from producers.payloads.dialect import PayloadDialect
from producers.payloads.shared_origins import SharedOrigins
from producers.runtime.arrays import MessageArray
from producers.waveforms.stated import names_rate

UNUSED_KEYS = "left out keys that are no part of their message's format"
NO_VALUES = "left out messages and objects that hold no values"
_LONGEST_LOCAL_NAME = 4  # digits, as of a bus address


class Place(NamedTuple):
    """What an object takes over from those around it."""

    asset: str
    group: str = ""  # the start of its sensors' names
    time: Any = None
    is_named: bool = False  # whether the message names the asset, and not its origin
    around: tuple[Mapping[str, Any], ...] = ()  # those objects, the nearest first

    def within(self, name: str) -> "Place":
        return self._replace(group=f"{self.group}.{name}" if self.group else name)

    def array(self, elements: list[Any]) -> Any:
        """The elements as the value of a `TagValue`, with the keys around them."""
        return MessageArray(elements, ChainMap(*self.around))  # type: ignore[arg-type]


@dataclass(slots=True)
class MessageContext:
    """One message while it is read."""

    origin: str  # its topic or key, which names what the message does not
    topic: str  # for which its losses are counted
    dialect: PayloadDialect
    warnings: RecurringWarnings
    shared_origins: SharedOrigins
    has_dropped: bool = False
    has_lists: bool = False  # of objects, two of which may be for one sensor
    has_devices: bool = False  # that are named by no `asset_key`, so that another origin may use their names too

    def drop(self, reason: str, name: str = "", example: str = "", quietly: bool = False) -> None:
        self.has_dropped = True
        self.warnings.drop(self.topic, reason, name, example, quietly=quietly)

    def drop_other_keys(self, document: Mapping[str, Any], used: Collection[str], group: str = "") -> None:
        """Report the keys of an object that are not among the `used` ones."""
        for key in document:
            if key not in used and not names_rate(key):  # which a waveform beside it uses
                self.drop(UNUSED_KEYS, f"{group}.{key}" if group else key)

    def named_place(self, document: dict[str, Any], written: Mapping[str, str], place: Place) -> Place:
        """The place of an object that may have the `asset_key`, which it loses. `written` is from `by_lower_case`."""
        asset = self.dialect.pop_asset(document, written)
        return place if asset is None else Place(asset, place.group, place.time, True, place.around)

    def device(self, place: Place, name: object) -> Place:
        """The place of a device's values. A mere number, or a part of a named asset, needs its owner's name too."""
        self.has_devices = True
        own = str(name)
        if place.is_named and place.asset.endswith(own) and place.asset.removesuffix(own)[-1:] in ("", "/"):
            return place  # an object within it repeats its name
        is_local = len(own) <= _LONGEST_LOCAL_NAME and own.isdecimal()
        needs_owner = place.is_named or is_local or self.dialect.origin_in_names
        return place._replace(asset=f"{place.asset}/{own}" if needs_owner else own, is_named=True)
