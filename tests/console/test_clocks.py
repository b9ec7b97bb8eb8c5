"""What an operator sees of wrong clocks and late rows."""

from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from stream_ad.broker import Message, Topic
from stream_ad.messages import scores
from stream_ad.results import Status
from tests.storage import results


def test_late_rows_are_counted_and_leave_the_asset_as_it_is(stage, page):
    stage.score(["pump"])
    backfill = results.scores(np.arange(1500), np.zeros(1500), assets=["pump"])
    late = replace(backfill, status=np.full(1500, Status.late, np.uint8))
    stage.broker.send([Message(Topic.scores, None, value) for value in scores.encode(late)])
    page.goto(f"{stage.url}/#/asset?name=pump")
    expect(page.get_by_text("1,500 readings came too late to be scored")).to_be_visible()
    assert stage.get("asset", asset="pump")["condition"] == "normal"
