"""Which assets the plant has, and which patterns match none of them."""

import difflib
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase

from stream_ad.broker import Broker, Partition, Topic
from stream_ad.live.topics import OutOfTime, read_to_end
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.readings import Window, decode
from stream_ad.messages.snapshots import Manifest
from stream_ad.settings.limits import LimitSettings

_SEARCH_S = 3


def known_assets(broker: Broker, manifests: Mapping[int, Manifest], limits: LimitSettings) -> set[str]:
    """Those that the manifests list, and those that a few seconds' search finds among the readings since."""
    assets: set[str] = set()
    offsets = broker.starts(Topic.readings)
    ends = broker.ends(Topic.readings)
    readings_id = broker.topic_ids().get(Topic.readings, "")
    for number, manifest in manifests.items():
        assets.update(manifest.assets or ())
        if manifest.assets is not None and manifest.topic_ids.get(Topic.readings, readings_id) == readings_id:
            readings = Partition(Topic.readings, number)
            offsets[readings] = min(max(offsets[readings], manifest.offset), ends[readings])
    keys = {asset.encode() for asset in assets}  # a message with one of these need not be decoded
    with suppress(OutOfTime):
        for _, record in read_to_end(broker, offsets, time.monotonic() + _SEARCH_S):
            with suppress(Unreadable):
                if record.key not in keys and isinstance(window := decode(record.value, limits), Window):
                    assets.add(window.asset)
                    keys.add(window.asset.encode())
    return assets


def matches_any(pattern: str, assets: Collection[str]) -> bool:
    return any(fnmatchcase(asset, pattern) for asset in assets)


def unmatched_warning(pattern: str, assets: Collection[str]) -> str:
    """Says that a pattern matches none of these assets, and which is most like it, whatever their letter case."""
    by_folded_name = {asset.casefold(): asset for asset in sorted(assets)}
    folded = pattern.casefold()
    nearest = [name for name in by_folded_name if fnmatchcase(name, folded)]
    nearest = nearest or difflib.get_close_matches(folded, by_folded_name, n=1, cutoff=0)
    hint = f"; the nearest is {by_folded_name[nearest[0]]!r}" if nearest else ""
    return f"{pattern!r} matches no known asset{hint}"
