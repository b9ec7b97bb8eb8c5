"""The changes of settings that a partition keeps for classes of assets, so that later assets get them too."""

from collections.abc import Sequence

from pydantic_core import to_json

from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.snapshots import ClassChange
from stream_ad.settings.key_paths import KeyPath, flattened, lies_within, nested

_MOST_BYTES = 200_000  # they must fit in a manifest


def with_class_change(kept: Sequence[ClassChange], latest: ClassChange) -> list[ClassChange]:
    """The changes in their order, each with only those keys that still have an effect.

    Raises `Unreadable` if that is too much to keep.
    """
    replaced = flattened(latest.settings)
    changes = []
    set_earlier: set[KeyPath] = set()
    for change in [*kept, latest]:
        values = flattened(change.settings)
        if change is not latest and latest.pattern in (change.pattern, "*"):
            values = {
                path: value for path, value in values.items() if not any(lies_within(path, new) for new in replaced)
            }
        values = {
            path: value
            for path, value in values.items()
            if value is not None or any(lies_within(earlier, path) for earlier in set_earlier)
        }
        if values:
            changes.append(change.model_copy(update={"settings": nested(values)}))
            set_earlier.update(path for path, value in values.items() if value is not None)
    if len(to_json(changes)) > _MOST_BYTES:
        reason = f"changes for classes may have {_MOST_BYTES:,} bytes; move some to the configuration, and unset them"
        raise Unreadable("settings", reason)
    return changes
