"""The warm-up from which an asset learnt its first model, as far as the stored rows tell of it."""

from pydantic import BaseModel, Field

from stream_ad.storage.store import LATEST_MS, Store


class StoredWarmUp(BaseModel):
    """From an asset's first stored row to its first score."""

    start_ms: int
    end_ms: int
    rows: int = Field(description="Fewer than were learnt if the store thins its scores, or has lost the oldest.")


def stored_warm_up(store: Store, asset: str, since_ms: int) -> StoredWarmUp | None:
    """`None` if the warm-up is not over, or if the store no longer has any of it."""
    start_ms = store.raw_rows.first_ms(asset, since_ms, LATEST_MS)
    if start_ms is None:
        return None
    end_ms = store.raw_rows.first_ms(asset, start_ms, LATEST_MS, scored=True)
    if end_ms is None:
        return None
    rows = store.raw_rows.warm_up_rows(asset, start_ms, end_ms)
    return StoredWarmUp(start_ms=start_ms, end_ms=end_ms, rows=rows) if rows else None
