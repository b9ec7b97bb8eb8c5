"""Rows with wrong times: strays, clocks that are set, repeats and backfills."""

import numpy as np
import pytest

from stream_ad import Command
from stream_ad.results import Status
from tests.monitor.timelines import HOUR_MS, Timeline, seconds
from tests.plants import START_MS, plant

IN_2000 = 946_684_800_000
live_or_recorded = pytest.mark.parametrize("live", [True, False], ids=["live", "recorded"])


def faulty(rows=900, at=800):
    values = plant(rows)
    values[at:, 0] += 8
    return values


def test_a_live_row_dated_ahead_costs_that_row():
    times = seconds(900)
    times[600] += 2 * HOUR_MS
    line = Timeline().feed(times, faulty(), seconds(900), per_call=20)
    assert line.status[600] == Status.ahead
    assert line.set_aside() == 1
    assert line.calls() == ["anomaly"]
    assert line.alarm[805:].all()


@pytest.mark.parametrize("ahead_ms", [20_000, 2 * HOUR_MS, 400 * 24 * HOUR_MS])
@pytest.mark.parametrize("at", [200, 600], ids=["in the warm-up", "watched"])
def test_a_recorded_row_dated_ahead_is_taken_back(ahead_ms, at):
    times = seconds(900)
    times[at] += ahead_ms
    line = Timeline().feed(times, faulty())
    assert line.set_aside() == 0
    assert not line.alarm[:800].any()
    assert line.alarm[805:].all()
    assert "was ahead of those that followed it" in line.notes()[0]


def test_an_empty_row_dated_ahead_costs_nothing():
    times, values = seconds(900), faulty()
    times[600] += 2 * HOUR_MS
    values[600] = np.nan
    line = Timeline().feed(times, values)
    assert (line.set_aside(), line.calls()) == (0, ["anomaly"])


@pytest.mark.parametrize(
    ("live", "shift_ms", "words"),
    [
        (True, -2 * HOUR_MS, "set back by 2 h, to 2026-03-01 06:10:00 UTC"),
        (True, 2 * HOUR_MS, "set ahead by 2 h, to 2026-03-01 10:10:00 UTC"),
        (True, IN_2000 - START_MS, "set back by 9,556.3 d"),
        (True, 5000 - START_MS - 600_000, "to 1970-01-01 00:00:05 UTC"),
        (False, -2 * HOUR_MS, "set back by 2 h, to 2026-03-01 06:10:00 UTC"),
        (False, -300_000, "set back by 5 min"),
    ],
)
def test_a_clock_that_is_set_is_followed_with_one_notice(live, shift_ms, words):
    times, values = seconds(900), faulty()
    values[:, 5] = np.cumsum(values[:, 5])  # a totaliser, whose increments go by the time between rows
    times[600:] += shift_ms
    line = Timeline().feed(times, values, seconds(900) if live else None, per_call=50)
    assert line.set_aside() == (5 if live else 19)
    assert line.calls() == ["clock", "anomaly"]
    [message] = line.said("clock")
    assert words in message
    assert line.standing() == ["anomaly"]
    [raised] = [t.alarm for t in line.transitions if (t.alarm.kind, t.event) == ("anomaly", "raised")]
    assert raised.explanation.onset_ms == times[800]
    notice, anomaly = [t.time_ms for t in line.transitions if t.announced]
    assert notice == (seconds(900)[605] if live else times[619])
    assert anomaly - (seconds(900) if live and shift_ms < 0 else times)[800] < 5000


def test_a_clock_that_is_set_ahead_soon_after_a_backlog_is_noticed():
    times, arrived = seconds(400), np.maximum(seconds(400), seconds(300)[-1])
    times[305:] += HOUR_MS
    assert "set ahead by 1 h" in Timeline().feed(times, plant(400), arrived).said("clock")[0]


def test_a_fast_replay_may_have_a_gap_where_it_passes_the_present():
    times = seconds(400)
    times[200:] += 20 * HOUR_MS
    line = Timeline().feed(times, plant(400), times[199] + 10 * np.arange(400))
    assert (line.set_aside(), line.calls()) == (0, [])


def test_a_clock_is_followed_from_windows_that_come_each_minute():
    times = seconds(1200)
    times[720:] -= HOUR_MS
    line = Timeline().feed(times, faulty(1200, 1000), seconds(1200), rows_each=60, per_call=60)
    assert (line.set_aside(), line.calls()) == (60, ["clock", "anomaly"])
    assert "set back by 1 h" in line.said("clock")[0]


def test_a_clock_that_is_set_in_a_warm_up_does_not_change_its_length():
    times = seconds(900)
    times[200:] += 2 * HOUR_MS
    line = Timeline(warmup="10min").feed(times, plant(900), seconds(900))
    assert np.flatnonzero(line.status == Status.watching)[0] == 600


@live_or_recorded
def test_it_is_the_same_row_by_row_and_across_restarts(live):
    times, values, arrived = seconds(700), faulty(700, 650), seconds(700) if live else None
    times[420] += HOUR_MS
    times[450:] -= HOUR_MS
    times[550:] += HOUR_MS
    whole, piecemeal = Timeline().feed(times, values, arrived), Timeline()
    for rows in np.split(np.arange(700), [410, *range(418, 424), *range(449, 475, 2), *range(549, 560)]):
        piecemeal.feed(times[rows], values[rows], arrived[rows] if live else None).restart()
    assert whole.status.tolist() == piecemeal.status.tolist()
    np.testing.assert_allclose(whole.score, piecemeal.score, rtol=1e-3)
    assert [(t.event, t.time_ms) for t in whole.transitions] == [(t.event, t.time_ms) for t in piecemeal.transitions]


@live_or_recorded
def test_rows_that_are_sent_again_change_nothing(live):
    rows = np.r_[np.arange(600), np.arange(100, 900)]
    arrived = np.maximum.accumulate(seconds(900)[rows]) if live else None
    line = Timeline().feed(seconds(900)[rows], faulty()[rows], arrived)
    assert (line.set_aside(), line.calls(), line.notes()) == (500, ["anomaly"], [])


@live_or_recorded
def test_a_backfill_is_counted_and_moves_no_clock(live):
    rows = np.r_[np.arange(500), np.arange(2500, 2510), np.arange(500, 2500), np.arange(2510, 2600)]
    arrived = np.maximum.accumulate(seconds(2600)[rows]) if live else None
    line = Timeline().feed(seconds(2600)[rows], plant(2600)[rows], arrived)
    assert line.set_aside() == 2000
    assert line.notes() == ["2,000 readings were not scored, as they came late or wrongly dated"]
    assert not any("was set" in message for message in line.said("clock"))
    assert not live or line.calls() == []


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        (lambda times: times[599], "all dated alike"),
        (lambda times: times[300], "dated 5 min before the newest"),
        (lambda times: times[600:] + 48 * HOUR_MS, "limits.future_s"),
        (lambda times: -times[600:], "before 1970"),
    ],
)
def test_a_clock_that_cannot_be_followed_is_named_in_place_of_silence(wrong, words):
    times, values = seconds(700), plant(800)
    times[600:] = wrong(times)
    line = Timeline().feed(times, values[:700], seconds(700), per_call=5)
    assert line.calls() == line.standing() == ["clock"]
    [message] = line.said("clock")
    assert message.startswith("no reading has been watched since 2026-03-01 08:09:59 UTC")
    assert words in message
    assert line.feed(seconds(800)[700:], values[700:], seconds(800)[700:]).standing() == []


@pytest.mark.parametrize(("action", "kind"), [("accept", "clock"), ("relearn", "anomaly")])
def test_an_operator_can_vouch_for_a_clock_that_looks_like_a_backfill(action, kind):
    rows = np.r_[np.arange(500), np.arange(5000, 5010), np.arange(1000, 1100)]
    times, values = seconds(5010)[rows], plant(610)
    line = Timeline().feed(times[:560], values[:560])
    assert "clock" in line.standing()
    [done] = line.monitor.apply(Command(asset="pump", action=action, kind=kind), times[509])
    assert done.event == "applied"
    assert line.feed(times[560:], values[560:]).set_aside() == 50


@pytest.mark.parametrize("upset", ["a row of 2000", "a week's outage"])
def test_silence_is_noticed_as_soon_after_an_upset(upset):
    times = seconds(100)
    times[:50] -= 7 * 24 * HOUR_MS * (upset == "a week's outage")
    arrived = times.copy()
    if upset == "a row of 2000":
        times[0] = IN_2000
    line = Timeline().feed(times, plant(100), arrived)
    assert line.tick(arrived[-1] + 29_000).standing() == []
    assert line.tick(arrived[-1] + 31_000).standing() == ["no_data"]


def test_silence_is_noticed_as_soon_after_a_backlog_that_came_at_once():
    arrived = np.r_[seconds(100), np.full(600, seconds(700)[-1])]
    line = Timeline().feed(seconds(700), plant(700), arrived)
    assert line.tick(arrived[-1] + 31_000).standing() == ["no_data"]


def test_silence_is_noticed_soon_after_a_first_row_of_2000():
    line = Timeline().feed(np.r_[IN_2000, seconds(3)], plant(4), seconds(4))
    assert line.tick(seconds(4)[-1] + 31_000).standing() == ["no_data"]


@live_or_recorded
@pytest.mark.parametrize("good_rows", [0, 100])
def test_rows_without_any_value_are_silence_while_they_last(live, good_rows):
    times, values = seconds(300), plant(300)
    values[good_rows:200] = np.nan
    line = Timeline().feed(times[:200], values[:200], times[:200] if live else None)
    assert line.standing() == ["no_data"]
    line.feed(times[200:], values[200:], times[200:] if live else None)
    assert (line.calls(), line.standing()) == (["no_data"], [])
    assert Timeline().feed(times, values).standing() == []


@pytest.mark.parametrize(("rows", "calls"), [(slice(50, 51), []), (slice(50, None), ["clock"])])
def test_two_hours_ahead_are_noticed_on_an_asset_that_reports_each_quarter_hour(rows, calls):
    arrived = START_MS + 900_000 * np.arange(100)
    times = arrived.copy()
    times[rows] += 2 * HOUR_MS
    line = Timeline().feed(times, plant(100), arrived, per_call=1)
    assert (line.calls(), line.set_aside()) == (calls, 1 + len(calls))


def test_a_clock_that_stands_still_cannot_be_accepted():
    line = Timeline().feed(np.minimum(seconds(100), seconds(50)[-1]), plant(100), seconds(100))
    [done] = line.monitor.apply(Command(asset="pump", action="accept", kind="clock"), seconds(100)[-1])
    assert (done.event, done.note) == ("refused", "no model can follow such times; mend the asset's clock")


@pytest.mark.parametrize(("rows", "step_ms", "every_ms"), [(5, 100, 60_000), (10, 1000, 300_000), (20, 1000, 300_000)])
def test_bursts_of_rows_are_no_silence(rows, step_ms, every_ms):
    times = START_MS + np.add.outer(every_ms * np.arange(19), step_ms * np.arange(rows)).ravel()
    line = Timeline().feed(times, plant(len(times)))
    assert len(line.said("no_data")) <= 2  # before the habit is known
