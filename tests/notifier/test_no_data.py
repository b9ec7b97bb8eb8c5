"""A silent link is one notice. Times are seconds."""

from dataclasses import replace

import numpy as np

from consumers.notifier.no_data import NoDataNotices
from stream_ad import Readings, Settings
from stream_ad.monitoring.monitor import Monitor
from tests.storage.results import T0, transition

LINE = [f"pump-{number}" for number in range(500)]


def silent(assets, sequence=1, since=0, **alarm):
    return [transition(sequence, since + 30, asset=asset, kind="no_data", since=since, **alarm) for asset in assets]


def back(assets, sequence=2, since=0):
    return silent(assets, sequence, since, event="cleared")


def told(notices):
    return [(notice.event, notice.announced, len(notice.assets)) for notice in notices]


def test_a_few_silent_assets_speak_for_themselves():
    silences = NoDataNotices()
    assert told(silences.notices(silent(LINE[:4]))) == [("raised", True, 1)] * 4
    assert told(silences.notices(back(LINE[:1]))) == [("cleared", False, 1)]


def test_an_outage_is_announced_once_and_keeps_its_id_to_the_end():
    silences = NoDataNotices()
    notices = silences.notices(silent(LINE[:400]))
    notices += silences.notices(silent(LINE[400:], since=-20))  # slower assets, whose last readings came earlier
    notices += silences.notices(silent(LINE[:9], 2, event="applied"))  # comments are no news
    notices += silences.notices(back(LINE[400:], 3, since=-20))
    notices += silences.notices(back(LINE[:400], 3))
    assert told(notices) == [("raised", True, 400), *[("updated", False, 500)] * 2, ("cleared", False, 500)]
    assert len({notice.alarm.id for notice in notices}) == 1
    assert len({notice.id for notice in notices}) == 4


def test_a_raise_that_is_sent_again_with_more_members_has_the_same_id():
    assert NoDataNotices().notices(silent(LINE[:10]))[0].id == NoDataNotices().notices(silent(LINE))[0].id


def test_an_asset_that_falls_silent_much_later_is_announced_alone():
    silences = NoDataNotices()
    silences.notices(silent(LINE))
    assert told(silences.notices(silent(["belt"], since=600))) == [("raised", True, 1)]


def test_an_outage_is_announced_again_when_its_shelf_ends():
    silences = NoDataNotices()
    silences.notices(silent(LINE))
    assert told(silences.notices(silent(LINE, 2, event="applied", state="shelved"))) == [("updated", False, 500)]
    assert told(silences.notices(silent(LINE, 3, event="shelf_expired"))) == [("updated", True, 500)]


def test_a_backlog_of_two_outages_is_two_notices():
    notices = NoDataNotices().notices(silent(LINE) + back(LINE) + silent(LINE, 3, since=900))
    assert told(notices) == [("cleared", False, 500), ("raised", True, 500)]
    assert notices[0].alarm.id != notices[1].alarm.id


def test_an_asset_that_never_came_back_is_not_forgotten_in_the_next_outage():
    silences = NoDataNotices()
    (first,) = silences.notices(silent(LINE))
    silences.notices(back(LINE[1:]))
    second, ended, alone = silences.notices(silent(LINE[1:], 3, since=900))
    assert told([second, ended]) == [("raised", True, 499), ("cleared", False, 500)]
    assert ended.alarm.id == first.alarm.id != second.alarm.id
    assert (alone.alarm.asset, alone.alarm.active) == ("pump-0", True)


def test_a_monitors_link_that_fails_twice_is_two_outages():
    monitor, silences, notices = Monitor(Settings()), NoDataNotices(), []
    for second in range(0, 900, 5):
        now = T0 + second * 1000
        if second % 300 < 100:
            readings = Readings.of_fleet(LINE[:20], ["flow"], now, np.ones((20, 1)))
            notices += silences.notices(monitor.process(replace(readings, arrived_ms=np.full(20, now))).transitions)
        if second < 700:
            notices += silences.notices(monitor.tick(now))
    assert told(notices) == [("raised", True, 20), ("cleared", False, 20)] * 2
    assert notices[0].alarm.id == notices[1].alarm.id != notices[2].alarm.id == notices[3].alarm.id
