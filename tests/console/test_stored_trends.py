"""What the console shows of late rows, of rows that a wrong clock has left, and of a store that cannot be read."""

from playwright.sync_api import expect

from stream_ad.broker import Message, Topic
from stream_ad.messages import scores as wire
from stream_ad.results import Status
from tests.storage.results import T0, scores

HOUR_MS = 3_600_000


def test_a_backfill_fills_the_trend_and_leaves_the_asset_as_it_is(stage):
    stage.score(["pump"], time_ms=T0)
    stage.score(["pump"], time_ms=T0 + 6 * HOUR_MS)
    backfill = scores(range(600, 6 * 3600, 600), status=Status.late, actual=7, expected=float("nan"))
    stage.store.write_sensors([backfill])
    stage.broker.send([Message(Topic.scores, None, value) for value in wire.encode(backfill)])
    stage.score(["belt"])  # once this has been read, so has the backfill

    pump = stage.get("asset", asset="pump")
    assert (pump["condition"], pump["time_ms"]) == ("normal", T0 + 6 * HOUR_MS)
    trends = stage.get("trends", asset="pump", span_ms=8 * HOUR_MS)
    assert trends["sensors"][0]["trend"]["actual"] == [28, *[7] * 35, 28]
    assert len(trends["scores"]["times_ms"]) == 2


def test_the_last_values_are_not_those_from_before_a_clock_was_set_back(stage):
    stage.score(["pump"], time_ms=T0 + 2 * HOUR_MS, actual=1)
    stage.score(["pump"], time_ms=T0, actual=2)
    assert stage.get("values", asset="pump")["sensors"]["flow"]["actual"] == 2
    assert stage.get("values", asset="pump", end_ms=T0 + 3 * HOUR_MS)["sensors"]["flow"]["actual"] == 1


def test_a_store_that_cannot_be_read_is_not_shown_as_a_quiet_plant(stage, page):
    stage.store.close()
    for name, calm_words in [("load", "No alarms in this period."), ("history", "No entry matches.")]:
        page.goto(f"{stage.url}/#/{name}")
        expect(page.get_by_role("heading", level=1)).to_contain_text(name, ignore_case=True)
        expect(page.get_by_text("Older entries may be missing")).to_be_visible()
        assert page.get_by_text(calm_words).count() == 0
