"""What a heartbeat tells of the assets that trail their partition."""

from pydantic import BaseModel, ConfigDict


class WaitingAssets(BaseModel):
    """The assets of a partition whose readings wait for long work of their own, such as a fit."""

    model_config = ConfigDict(frozen=True)

    assets: int = 0
    names: tuple[str, ...] = ()  # of the few that have waited longest
    records: int = 0
    since_ms: int | None = None  # the log's time of the oldest record whose results are due

    def waited_s(self, now_ms: int) -> float:
        return 0 if self.since_ms is None else max(now_ms - self.since_ms, 0) / 1000
