"""Answers that are worked out from a store's trends."""

from stream_ad.results import Status
from stream_ad.storage.store import PairedSamples, Store, TimeInStatus


def paired_samples(store: Store, asset: str, x: str, y: str, start_ms: int, end_ms: int, limit: int) -> PairedSamples:
    trends = store.sensor_trends(asset, [x, y], start_ms, end_ms, max(limit, 2))
    scores = store.score_trend(asset, start_ms, end_ms, max(limit, 2))
    xs, ys = (dict(zip(trends[name].times_ms, trends[name].actual, strict=True)) for name in (x, y))
    rows = [
        (time_ms, xs[time_ms], ys[time_ms], score is not None and not alarm, alarm)
        for time_ms, score, alarm in zip(scores.times_ms, scores.score, scores.alarm, strict=True)
        if time_ms in xs and time_ms in ys
    ]
    return PairedSamples(*map(list, zip(*rows, strict=True)))


def time_in_status(store: Store, start_ms: int, end_ms: int) -> dict[str, TimeInStatus]:
    found = {}
    for asset in store.latest_scores(start_ms=start_ms):
        trend = store.score_trend(asset, start_ms, end_ms, 100)
        share_ms = (end_ms - start_ms + 1) // 100
        unscored = trend.score.count(None)
        spent = {Status.watching: (len(trend.score) - unscored) * share_ms, Status.warming_up: unscored * share_ms}
        found[asset] = TimeInStatus(spent, sum(trend.alarm) * share_ms, end_ms - start_ms + 1 - sum(spent.values()))
    return found
