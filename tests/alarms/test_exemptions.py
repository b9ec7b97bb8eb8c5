"""Taught episodes and routines, as timelines of findings, without a Monitor."""

import numpy as np
import pytest

from stream_ad import Command
from stream_ad.alarms import quieting
from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.lifecycle import NotApplicable
from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.alarms.schedules import DAY_MS, HOUR_MS, MINUTE_MS
from stream_ad.alarms.teaching import MOST_TAUGHT


class Timeline:
    """One asset's alarms, which pass through a snapshot's JSON at every step."""

    def __init__(self):
        self.alarms = AssetAlarms(asset="pump")
        self.now_ms = 0
        self.journal = []

    @property
    def anomaly(self):
        return self.alarms.alarm("anomaly")

    def _take(self, transitions):
        self.journal += transitions
        self.alarms = AssetAlarms.model_validate_json(self.alarms.model_dump_json())
        return any(transition.announced for transition in transitions)

    def wait(self, minutes):
        self.now_ms += minutes * MINUTE_MS
        return self._take(quieting.expire(self.alarms, self.now_ms))

    def find(self, event, score=5, relapse=False, **gaps):
        sensors = tuple(Deviation(sensor=name, actual=30 + gap, expected=30) for name, gap in gaps.items())
        explanation = Explanation(onset_ms=self.now_ms, score=score, sensors=sensors)
        return self._take(self.alarms.note(Finding("anomaly", event, "low", explanation, relapse), self.now_ms))

    def act(self, action, **fields):
        command = Command(asset="pump", action=action, user="ana", **fields)
        if verdict := self.alarms.judge_earlier(command, self.now_ms):
            return self._take([verdict])
        after = self.alarms.after(command, self.now_ms)
        return self._take([self.alarms.record(alarm, "applied", self.now_ms, command) for alarm in after])

    def episode(self, at_ms=None, minutes=10, **gaps):
        """Whether it calls."""
        self.now_ms = self.now_ms + 77 * MINUTE_MS if at_ms is None else round(at_ms)
        self.wait(0)
        return any([self.find("raised", **gaps or {"flow": -4}), self.wait(minutes), self.find("cleared")])

    def calls(self, hours, **episode):
        return "".join("C" if self.episode(hour * HOUR_MS, **episode) else "." for hour in hours)


@pytest.fixture
def pump():
    return Timeline()


@pytest.fixture
def taught(pump):
    pump.episode()
    pump.act("teach")
    pump.wait(100)
    return pump


def test_dismiss_alone_teaches_nothing(pump):
    pump.episode()
    pump.act("dismiss")
    assert pump.episode()


def test_a_taught_episode_is_journalled_and_asks_for_nothing(taught):
    entry = taught.journal[-1]
    assert (entry.alarm.state, entry.alarm.verdict) == ("normal", "false_alarm")
    assert [(each.user, each.description) for each in entry.exemptions] == [
        ("ana", "flow up to 6.0 below the expected, for up to 20 min")
    ]
    assert not taught.episode(flow=-5, minutes=18)
    raised, cleared = taught.journal[-2:]
    assert (raised.alarm.state, cleared.alarm.state) == ("acknowledged", "normal")
    assert raised.note == "no call: within exemption 1 (taught by ana)"


@pytest.mark.parametrize("other", [{"flow": -7}, {"flow": 4}, {"flow": 0.5}, {"heat": -4}, {"minutes": 21}])
def test_an_unlike_episode_calls(taught, other):
    assert taught.episode(**other)
    assert taught.anomaly.state == "returned"


@pytest.mark.parametrize(
    ("event", "news", "note"),
    [
        ("updated", {"flow": -7}, "flow is further off"),
        ("sensor_joined", {"heat": 2, "flow": -4}, "heat is off too"),
        ("updated", {"flow": -4, "heat": 2, "score": 8}, "heat is off too"),
        ("worsened", {"flow": -4, "score": 40}, "the score is far higher"),
    ],
)
def test_a_quiet_episode_calls_when_it_goes_beyond(taught, event, news, note):
    assert not taught.find("raised", flow=-4)
    assert taught.find(event, **news)
    assert taught.journal[-1].note.endswith(note)


def test_a_sensor_that_is_named_in_passing_calls_only_if_it_stays(taught):
    assert not taught.find("raised", flow=-4, heat=1)
    assert taught.find("updated", flow=-4, heat=1)


def test_a_standing_episode_teaches_its_whole_length_but_not_its_later_growth(pump):
    pump.find("raised", flow=-4)
    pump.act("teach")
    pump.wait(30)
    pump.find("updated", flow=-8)
    pump.find("cleared")
    assert [pump.episode(minutes=50), pump.episode(flow=-8)] == [False, True]


def test_an_earlier_fault_can_be_taught(pump):
    pump.episode()
    first = pump.anomaly.id
    pump.episode(heat=9)
    pump.act("teach", alarm_id=first)
    assert [pump.episode(), pump.episode(heat=9)] == [False, True]


def test_undoing_calls_for_the_episode_that_stands(taught):
    taught.find("raised", flow=-4)
    assert taught.act("unteach", exemption=1)
    assert taught.journal[-1].exemptions == ()
    with pytest.raises(NotApplicable, match="no such exemption"):
        taught.act("unteach", exemption=1)


def test_confirming_a_quiet_episode_undoes_what_kept_it_quiet(taught):
    taught.episode()
    assert not taught.act("confirm")
    assert taught.episode()


def test_the_end_of_a_shelf_or_a_stop_is_no_reason_to_call(taught):
    taught.find("raised", flow=-4)
    taught.act("shelve", duration_s=60)
    assert not taught.act("unshelve")
    taught.alarms.switch(True, taught.now_ms)
    assert not taught.wait(600)
    taught.alarms.switch(False, taught.now_ms)
    assert [taught.wait(19), taught.wait(2)] == [False, True]


def test_a_quiet_episode_leaves_an_unacknowledged_fault_on_the_list(taught):
    taught.episode(heat=9)
    unseen = taught.anomaly
    assert not taught.episode()
    quiet_id = taught.journal[-2].alarm.id
    assert not taught.find("raised", relapse=True, flow=-4)
    assert taught.anomaly.id == quiet_id
    taught.find("cleared")
    assert taught.anomaly == unseen
    taught.act("confirm", alarm_id=unseen.id)
    assert (taught.anomaly.state, len(taught.journal[-1].exemptions)) == ("normal", 1)


def test_a_quiet_episode_that_is_handed_over_calls(taught):
    taught.find("raised", flow=-4)
    notice, _ = taught.alarms.note(Finding("drifted_baseline", "handed_over"), taught.now_ms)
    assert (notice.announced, notice.alarm.exemption) == (True, None)


def test_teaching_is_refused_without_an_anomaly_or_room(pump):
    with pytest.raises(NotApplicable):
        pump.act("teach")
    pump.episode()
    with pytest.raises(NotApplicable, match="only an anomaly"):
        pump.act("teach", kind="no_data")
    for _ in range(MOST_TAUGHT):
        pump.act("teach")
    with pytest.raises(NotApplicable, match="undo one first"):
        pump.act("teach")


@pytest.mark.parametrize(
    ("hours", "calls"),
    [
        ([0, 24, 48, 72, 96], "CCC.."),
        ([0, 6.05, 11.95, 18, 24], "CCC.."),
        ([0, 168, 336, 504], "CCC."),
        ([0, 5, 10, 15], "CCC."),
        ([0, 5.05, 10, 15.05, 20], "CCCC."),
        ([0, 24.2, 47.9, 72.1], "CCC."),
        ([0, 24, 72, 96, 168], "CCC.."),  # skipped occurrences
        ([0, 24, 47, 71, 95], "CCC.."),  # the clocks change
        ([0, 24, 48, 73, 97, 122], "CCC..C"),  # but not twice the same way
        ([0, 24, 48, 60, 72], "CCCC."),
        ([0, 24, 48, 72, 240], "CCC.C"),
        ([day + hour for day in range(0, 144, 24) for hour in (0, 7)], "CC" * 5 + ".."),
        ([0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5], "C" * 8),
        ([0, 24, 55, 70, 110], "C" * 5),
        ([0, 17, 50, 74, 98, 122, 146], "CCCCCC."),  # after odd times it takes four
    ],
)
def test_schedules(pump, hours, calls):
    assert pump.calls(hours) == calls


@pytest.mark.parametrize("other", [{"flow": -7}, {"heat": -4}, {"minutes": 16}])
def test_an_unlike_episode_calls_even_on_schedule(pump, other):
    pump.calls([0, 24, 48])
    assert "a routine, every 1 d) is new" in pump.journal[-1].note
    assert pump.calls([72], **other) + pump.calls([96]) == "C."


def test_long_or_growing_episodes_are_no_routine(pump):
    assert pump.calls([0, 24, 48, 72], minutes=600) == "CCCC"
    assert all(pump.episode(day * DAY_MS, heat=1.3**day) for day in range(10, 20))


def test_faults_at_random_times_keep_calling():
    quiet = 0
    for rng in np.random.default_rng(0).spawn(10):
        pump = Timeline()
        quiet += pump.calls(np.cumsum(1 + rng.exponential(24, 40))).count(".")
    assert quiet == 0


def test_a_confirmed_fault_never_becomes_a_routine(pump):
    pump.episode(0)
    pump.act("confirm")
    assert pump.calls([24, 48, 72, 96, 120]) == "CCCCC"


@pytest.mark.parametrize("action", ["confirm", "unteach"])
def test_an_operator_ends_a_routine_for_good(pump, action):
    pump.calls([0, 24, 48, 72])
    pump.act(action)
    assert pump.calls([96, 120, 144, 168, 192]) == "CCCCC"


def test_a_routine_that_stops_lapses(pump):
    pump.calls([0, 24, 48])
    pump.wait(5 * 24 * 60)
    assert (pump.journal[-1].exemptions, pump.journal[-1].announced) == ((), False)
    assert pump.journal[-1].note.endswith("has lapsed, since it has stopped recurring")
