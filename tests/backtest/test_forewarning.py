"""Which calls warn of a failure, as timelines in days, and what chance would have done."""

from itertools import product

import numpy as np
import pytest

from stream_ad import StreamAdError
from stream_ad.alarms.hand_over import NOTICE_NOTE
from stream_ad.alarms.records import Alarm, Deviation, Explanation, Transition
from stream_ad.backtest.failures import WarningRule
from stream_ad.backtest.metrics.chance import MOST_WINDOWS, RandomCalls, chance_of_at_least
from stream_ad.backtest.metrics.forewarning import FailureTally

DAY_MS = 86_400_000


def entry(day, event="raised", kind="anomaly", sensor="flow", announced=True, note=""):
    explanation = Explanation(sensors=(Deviation(sensor=sensor, actual=1, expected=0),))
    alarm = Alarm(asset="pump", kind=kind, active=event != "cleared", explanation=explanation)
    announced = announced and event != "cleared"
    return Transition(sequence=1, time_ms=day * DAY_MS, event=event, announced=announced, alarm=alarm, note=note)


def tally_of(failure_days, *journal, unwatched=range(0), piece=1000):
    """Daily rows from day 1 to 400, of which 50 are the warm-up. The window is 30 days, and a repair takes 3."""
    tally = FailureTally([day * DAY_MS for day in failure_days], WarningRule.parse("30d"), DAY_MS)
    for transition in journal:
        tally.add_transition(transition)
    for days in np.split(np.arange(1, 401), range(piece, 400, piece)):
        watched = (days > 50) & ~np.isin(days, unwatched)
        tally.add_rows(days * DAY_MS, watched * DAY_MS, warming=days <= 50)
    return tally


def leads(tally):
    return [each.warning and (each.time_ms - each.warning.time_ms) / DAY_MS for each in tally.lead_ups()]


@pytest.mark.parametrize(
    ("day", "role"),
    [(169, "nothing"), (170, "warning"), (199, "warning"), (200, "repair"), (202, "repair"), (203, "nothing")],
)
def test_the_edges_of_a_window(day, role):
    assert tally_of([200], entry(day)).roles == {role: 1}


def test_the_first_call_in_the_window_is_the_warning():
    tally = tally_of([200], entry(100), entry(101, "cleared"), entry(190, kind="limit"), entry(180, sensor="speed"))
    [lead_up] = tally.lead_ups()
    assert (leads(tally), lead_up.warning.sensors, lead_up.calls) == ([20], ["speed"], 2)
    assert [call.time_ms for call in tally.for_nothing] == [100 * DAY_MS]


def test_a_call_warns_of_one_failure_and_never_from_a_repair():
    tally = tally_of([200, 210, 220], entry(195), entry(201, "worsened"), entry(215, "sensor_joined"))
    assert leads(tally) == [5, None, 5]
    assert tally.lead_ups()[2].warning.stood_ms == 20 * DAY_MS


def test_an_alarm_that_merely_stands_is_no_warning_even_once_handed_over():
    handed_over = entry(120, kind="drifted_baseline", announced=False, note=NOTICE_NOTE), entry(120, "cleared")
    ended = entry(250, "cleared", kind="drifted_baseline")
    during, after = tally_of(
        [200, 300], entry(100), *handed_over, entry(190, "shelf_expired", "drifted_baseline"), ended
    ).lead_ups()
    assert (during.outcome, during.standing) == ("missed", (100 * DAY_MS, "drifted_baseline"))
    assert (after.outcome, after.standing) == ("missed", None)


@pytest.mark.parametrize(
    ("kind", "role"),
    [
        *((kind, "warning") for kind in ("anomaly", "drifted_baseline", "stuck_sensor", "limit")),
        *((kind, "no_news") for kind in ("no_data", "failed_learner")),
    ],
)
def test_only_news_of_the_machine_warns(kind, role):
    assert tally_of([200], entry(190, kind=kind), entry(195, "noted", kind, announced=False)).roles == {role: 1}


@pytest.mark.parametrize("piece", [1000, 7])
def test_failures_that_could_not_be_seen_are_not_missed(piece):
    expected = {
        0: ("outside_recording", 0),
        20: ("warming_up", 0),
        60: ("missed", 9),
        62: ("in_repair", 0),
        250: ("not_watched", 0),
        402: ("missed", 29),
        420: ("outside_recording", 0),
    }
    tally = tally_of(expected, unwatched=range(200, 260), piece=piece)
    assert [(each.outcome, each.watched_ms / DAY_MS) for each in tally.lead_ups()] == list(expected.values())
    assert tally.open_ms / DAY_MS == 350 - 60 - 5  # less the gap, and the repairs from day 60 to 64


def test_a_call_before_a_failure_beyond_the_last_row_is_not_for_nothing():
    tally = tally_of([420], entry(395))
    assert (tally.lead_ups()[0].outcome, leads(tally), tally.for_nothing) == ("outside_recording", [25], [])


def test_a_call_near_the_end_may_yet_warn():
    tally = tally_of([200], entry(300), entry(390, "worsened"))
    assert [tally.may_yet_warn(call) for call in tally.for_nothing] == [False, True]


@pytest.mark.parametrize(
    ("window", "message"), [("0d", "longer than 0"), ("60", "is no duration"), ("99999999999999d", "at most")]
)
def test_a_bad_window(window, message):
    with pytest.raises(StreamAdError, match=message):
        WarningRule.parse(window)


@pytest.mark.parametrize("calls", [0, 1, 2, 5])
@pytest.mark.parametrize("shares", [[0.1, 0.25, 0.4], [0.5, 0.5], [1.0]])
def test_the_odds_are_those_of_every_way_in_which_calls_can_fall(calls, shares):
    places = [*shares, 1 - sum(shares)]
    expected = np.zeros(min(calls, len(shares)) + 1)
    for fall in product(range(len(places)), repeat=calls):
        expected[len(set(fall) - {len(shares)})] += np.prod([places[place] for place in fall])
    assert RandomCalls(calls, shares).odds() == pytest.approx(expected, abs=1e-12)
    assert RandomCalls(calls, shares).expected_warnings() == pytest.approx(expected @ np.arange(len(expected)))


@pytest.mark.parametrize("calls", [40, 3000, 100_000])
def test_the_odds_hold_for_many_calls(calls):
    random = RandomCalls(calls, np.linspace(0.01, 1, 30) / calls)
    assert random.odds() @ np.arange(31) == pytest.approx(random.expected_warnings(), rel=1e-8)


def test_assets_draw_apart():
    assets = [RandomCalls(1, [0.5]), RandomCalls(2, [0.1]), RandomCalls(9, [])]
    chances = [chance_of_at_least(warned, assets) for warned in range(3)]
    assert chances == pytest.approx([1, 1 - 0.5 * 0.81, 0.5 * 0.19])
    assert chance_of_at_least(1, [RandomCalls(1, [1e-6] * (MOST_WINDOWS + 1))]) is None
