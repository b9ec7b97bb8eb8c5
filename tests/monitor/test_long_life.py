"""Weeks and months of an asset's life, at a row every half hour: hand-over, wear, seasons and the reference."""

import re
from functools import cache

import numpy as np
import pytest
from scipy.signal import lfilter

from stream_ad import Command, Monitor, Readings, Settings
from tests.plants import NAMES, START_MS, WARMUP, Watch, plant, settings
from tests.promises.stories import Story, read
from tests.promises.stories import time_of as time_in_samples

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PERIOD_MS = 1_800_000
DAY = 48  # rows
WEEK = 7 * DAY
ONSET = WARMUP + 2 * WEEK
FLOW, PRESSURE, CURRENT, SPEED, HEAT = range(5)
NOTICE = "drifted_baseline"
FLOW_CALLS, WEAR_CALLS = ("anomaly", "raised", "flow"), (NOTICE, "raised", "heat")
QUICK = {"learners": ["t2"]}


def time_of(row):
    return START_MS + PERIOD_MS * row


def readings(values, first, asset="pump"):
    names = [*NAMES, "extra0", "extra1"][: values.shape[1]]
    return Readings.of_asset(asset, names, time_of(first + np.arange(len(values))), values)


class Life(Watch):
    """A `Watch` on the slow clock, which is fed one array up to given rows."""

    def __init__(self, values, **monitor):
        self.values, self.table = values, QUICK | monitor
        super().__init__(**self.table)

    def until(self, row=None):
        values = self.values[self.rows : row]
        results = self.monitor.process(readings(values, self.rows))
        self.rows += len(values)
        self.blocks += results.scores
        self.transitions += results.transitions
        return self

    def do(self, action, **fields):
        command = Command(id=str(len(self.transitions)), asset="pump", action=action, **fields)
        transitions = self.monitor.apply(command, time_of(self.rows - 1))
        assert {t.event for t in transitions} == {"applied"}
        self.transitions += transitions
        return self

    def restart(self, **changed):
        snapshot, self.monitor = self.monitor.snapshot(), Monitor(settings(**self.table | changed))
        assert self.monitor.restore(snapshot) == []
        return self

    def calls(self):
        """The kind, event and leading sensor of each."""
        return [(t.alarm.kind, t.event, named(t.alarm)[0]) for t in self.transitions if t.announced]

    def rows_of_calls(self):
        return [(t.time_ms - START_MS) // PERIOD_MS for t in self.transitions if t.announced]

    def active(self):
        return {alarm.kind: named(alarm) for alarm in self.monitor.alarms() if alarm.active}

    def notice(self):
        [notice] = [alarm for alarm in self.monitor.alarms() if alarm.kind == NOTICE]
        return notice


def named(alarm):
    return [each.sensor for each in alarm.explanation.sensors]


def pump(weeks, *faults, seed=0, sensors=6):
    """It runs for so many weeks after `ONSET`. A fault is its first and last day from then, a sensor and an amount."""
    values = plant(ONSET + weeks * WEEK, seed, sensors)
    for start, stop, sensor, added in faults:
        values[day(start) : stop and day(stop), sensor] += added
    return values


def day(number):
    return ONSET + round(number * DAY)


def wear(values, sensor, a_week, weeks=np.inf):
    values[:, sensor] += a_week * np.clip((np.arange(len(values)) - ONSET) / WEEK, 0, weeks)
    return values


def driven(load, seed=0):
    """Six sensors that follow a load closely, of which the flow is the load itself."""
    noise = np.random.default_rng(seed).normal(size=(len(load), 6))
    return 50 + load[:, None] * [1, 0.8, 1.5, -0.7, 1.2, 0.5] + 0.05 * noise


def usual_load(rows, seed=1):
    return lfilter([0.6], [1, -0.8], np.random.default_rng(seed).normal(size=rows))


# A function of the log


def eventful():
    """Holes, wear, a fault that is handed over, a second one, and the end of the first."""
    values = wear(pump(7, (0, 14, FLOW, 6), (9, 9.5, SPEED, 6), sensors=5), HEAT, 0.15)
    values[np.random.default_rng(1).random(values.shape) < 0.01] = np.nan
    return values


def journal(transitions):
    return [(t.sequence, t.time_ms, t.event, t.announced, t.alarm.id, t.alarm.explanation.message) for t in transitions]


def assert_same(life, other):
    assert journal(life.transitions) == journal(other.transitions)
    for column in ("status", "alarm"):
        np.testing.assert_array_equal(getattr(life, column), getattr(other, column))
    for column in ("score", "learners", "shares", "expected"):
        np.testing.assert_allclose(getattr(life, column), getattr(other, column), rtol=1e-3, atol=1e-3, err_msg=column)


@cache
def whole():
    return Life(eventful()).until()


def test_the_eventful_life_has_wear_a_hand_over_and_refits():
    life = whole()
    assert {FLOW_CALLS, ("anomaly", "raised", "speed"), WEAR_CALLS} <= set(life.calls())
    assert any(t.alarm.handed_over_to for t in life.transitions)
    assert life.active() == {NOTICE: ["heat"]}
    cohort, slot = life.monitor._fleet.models.find(0)
    assert cohort.relations.fitted_to[slot] > 2 * WARMUP


def test_batches_do_not_matter():
    """The rows come singly from before the hand-over until after it."""
    life = Life(eventful())
    while life.rows < len(life.values):
        life.until(life.rows + (1 if day(0) <= life.rows < day(6) else 37))
    assert_same(life, whole())


def test_restarts_do_not_matter():
    life, random = Life(eventful()), np.random.default_rng(0)
    while life.rows < len(life.values):
        life.until(life.rows + random.integers(1, 250)).restart()
    assert_same(life, whole())


def test_neighbours_of_other_widths_do_not_matter():
    monitor, random = Monitor(settings(**QUICK)), np.random.default_rng(0)
    fleet = {"narrow": pump(7, (3, 20, PRESSURE, 8), sensors=3), "pump": eventful(), "wide": pump(7, sensors=8)}
    done, scores, transitions = dict.fromkeys(fleet, 0), [], []
    while done["pump"] < len(fleet["pump"]):
        windows = []
        for name in list(fleet)[: 2 if done["pump"] < ONSET else 3]:  # the cohort is widened in mid-life
            values = fleet[name][done[name] : done[name] + random.integers(1, 200)]
            windows.append(readings(values, done[name], name))
            done[name] += len(values)
        results = monitor.process(Readings.join(windows))
        transitions += [t for t in results.transitions if t.alarm.asset == "pump"]
        scores += [s.learners[s.owner == s.assets.index("pump")] for s in results.scores if "pump" in s.assets]
    assert [cohort.width for cohort in monitor._fleet.models.cohorts.values()] == [8]
    assert journal(transitions) == journal(whole().transitions)
    np.testing.assert_allclose(np.concatenate(scores), whole().learners, rtol=1e-3, atol=1e-3)


# The hand-over


def test_a_steady_anomaly_becomes_a_notice_with_all_that_the_operator_did():
    life = Life(pump(2, (0, None, FLOW, 6))).until(day(1))
    life.do("acknowledge").do("confirm").until(day(2.9))
    [anomaly] = life.monitor.alarms()
    assert (anomaly.kind, anomaly.active) == ("anomaly", True)

    notice = life.until(day(4)).notice()
    assert life.active() == {NOTICE: ["flow"]}
    assert (notice.state, notice.priority, notice.handed_over_from) == ("acknowledged", anomaly.priority, anomaly.id)
    assert notice.verdict == anomaly.verdict is not None
    assert notice.explanation.sensors[0].residual == pytest.approx(6, abs=0.5)

    life.until()
    assert life.calls() == [FLOW_CALLS]
    assert life.active() == {NOTICE: ["flow"]}
    assert not life.alarm[day(4) :].any()


@pytest.mark.parametrize(
    ("start", "event"), [(1.5, "sensor_joined"), (4.2, "raised"), (12, "raised")], ids=["before", "just after", "after"]
)
def test_a_second_fault_calls(start, event):
    life = Life(pump(2, (0, None, FLOW, 6), (start, start + 1, SPEED, 5))).until()
    assert life.calls() == [FLOW_CALLS, ("anomaly", event, "speed")]
    assert day(start) <= life.rows_of_calls()[1] < day(start + 1)
    assert life.active() == {NOTICE: ["flow"]}


def test_an_anomaly_is_not_handed_over_while_it_grows():
    life = Life(wear(pump(2, (0, None, FLOW, 4)), FLOW, 14, weeks=1)).until(day(7.5))
    assert list(life.active()) == ["anomaly"]
    assert life.events(NOTICE) == []
    assert life.until().active() == {NOTICE: ["flow"]}


def test_a_trouble_that_was_handed_over_calls_again_if_it_grows():
    life = Life(pump(3, (0, None, FLOW, 5), (10, None, FLOW, 8))).until(day(10))
    assert life.calls() == [FLOW_CALLS]
    assert [sensor for _, _, sensor in life.until(day(11)).calls()] == ["flow", "flow"]
    assert life.until().active() == {NOTICE: ["flow"]}
    assert life.notice().explanation.sensors[0].residual == pytest.approx(13, abs=1)


@pytest.mark.parametrize("size", [2, 6, 40])
def test_its_end_calls_nobody_and_the_same_fault_later_calls_again(size):
    life = Life(pump(4, (0, 10, FLOW, size), (24, None, FLOW, size)))
    assert life.until(day(10)).active() == {NOTICE: ["flow"]}
    assert life.until(day(13)).active() == {}
    assert life.until(day(24)).calls() == [FLOW_CALLS]
    assert life.until(day(25)).calls() == [FLOW_CALLS, FLOW_CALLS]


def test_an_infinite_time_hands_nothing_over():
    life = Life(pump(3, (0, None, FLOW, 6)), hand_over_s=np.inf).until(day(10)).restart().until()
    assert life.events(NOTICE) == []
    assert life.alarm[day(0.2) :].all()


def test_a_notice_that_is_accepted_stays_away_and_an_undo_brings_it_back():
    life = Life(pump(7, (0, None, FLOW, 6))).until(day(14)).do("accept", kind=NOTICE).until(day(42))
    assert (life.calls(), life.active()) == ([FLOW_CALLS], {})
    assert life.do("undo_accept").until().active() == {NOTICE: ["flow"]}
    assert life.notice().explanation.sensors[0].residual == pytest.approx(6, abs=0.5)


def test_an_anomaly_that_is_accepted_is_no_wear():
    life = Life(pump(6, (0, None, FLOW, 6))).until(day(1)).do("accept").until()
    assert (life.calls(), life.active()) == ([FLOW_CALLS], {})


# Wear


def test_wear_is_told_in_plant_units_with_its_trend():
    life = Life(wear(pump(16), HEAT, -0.06)).until()
    assert life.calls() == [WEAR_CALLS]
    explanation = life.notice().explanation
    [heat] = explanation.sensors
    assert heat.against_reference
    assert heat.expected == pytest.approx(50, abs=0.3)
    assert heat.residual == pytest.approx(-0.06 * 16, rel=0.3)
    assert heat.weekly_change == pytest.approx(-0.06, rel=0.4)
    assert re.search(r"^heat is .* below .* falling .* a week", explanation.message)


def test_a_call_for_wear_leads_with_the_worn_sensor_though_another_is_further_off():
    life = Life(wear(pump(16, (0, None, FLOW, 12)), HEAT, -0.06)).until()
    assert life.calls() == [FLOW_CALLS, (NOTICE, "sensor_joined", "heat")]


def test_accepting_wear_moves_the_reference_and_an_undo_moves_it_back():
    life = Life(wear(pump(15), HEAT, 0.2, weeks=7)).until(day(56))
    assert life.active() == {NOTICE: ["heat"]}
    calls = life.calls()
    life.do("accept", kind=NOTICE).until(day(91))
    assert (life.calls(), life.active()) == (calls, {})
    assert life.do("undo_accept").until().active() == {NOTICE: ["heat"]}
    assert life.notice().explanation.sensors[0].residual == pytest.approx(1.4, rel=0.25)


def test_wear_of_an_angle_is_told_the_short_way_round():
    values = wear(pump(9), HEAT, 0.25)
    values[:, HEAT] = (values[:, HEAT] - 50.5) % 360
    [heat] = Life(values, angles=["heat"]).until().notice().explanation.sensors
    assert (heat.sensor, heat.angle) == ("heat", True)
    assert 0 <= heat.actual < 3 < 358 < heat.expected < 360
    assert heat.residual == pytest.approx(2, rel=0.3)


# What is new, and no fault


@pytest.mark.parametrize("inputs", [[], ["noise"]])
def test_the_seasons_of_a_sensor_that_has_always_wandered_call_nobody(inputs):
    values = pump(10)
    weather = lfilter([0.2], [1, -0.99], np.random.default_rng(2).normal(size=len(values)))
    values[:, 5] = 10 + weather + 10 * (1 - np.cos(2 * np.pi * np.arange(len(values)) / (52 * WEEK)))
    assert Life(values, inputs=inputs).until().calls() == []


def with_a_new_load():
    rows = np.arange(day(28))
    return driven(usual_load(len(rows)) + np.interp(rows, [day(0), day(2)], [0, 6]))


@pytest.mark.parametrize("inputs", [[], ["flow"]])
def test_a_new_load_under_which_the_relations_hold_calls_nobody_and_hides_nothing(inputs):
    values = with_a_new_load()
    values[day(26) :, SPEED] += 2
    life = Life(values, inputs=inputs)
    assert life.until(day(26)).calls() == []
    assert life.until().calls()[0] == ("anomaly", "raised", "speed")


def test_an_angle_may_go_all_round_the_circle_while_another_follows_it():
    values, random = pump(6), np.random.default_rng(3)
    rows = np.arange(len(values))
    wind = 100 + np.cumsum(random.normal(0, 3, len(values))) + np.interp(rows, [ONSET, day(28)], [0, 720])
    values[:, 4] = wind % 360
    values[:, 5] = (wind + random.normal(0, 2, len(values)) + 40 * (rows >= day(40))) % 360
    life = Life(values, angles=["heat", "noise"], inputs=["heat"])
    assert life.until(day(40)).calls() == []
    assert life.until().calls()[0] == ("anomaly", "raised", "noise")


def test_a_straight_line_is_not_believed_beyond_what_a_machine_has_ever_given():
    """The current saturates at 52, and the warm-up has a few rows of that."""
    load = usual_load(day(7))
    gale = slice(day(6), day(6.2))
    load[:WARMUP:50] = load[gale] = 3.5
    values = driven(load)
    values[:, CURRENT] = np.minimum(values[:, CURRENT], 52) + np.random.default_rng(1).normal(0, 0.05, len(load))
    values[gale, CURRENT] -= 0.1
    life = Life(values, learn_new_conditions=False, limits_from_history=False).until()
    over = life.score[gale] >= 1
    assert over.any()
    assert life.expected[gale][over, CURRENT] == pytest.approx(52, abs=0.5)  # the line is at 54.5


def test_repeated_faults_do_not_make_it_deaf():
    starts = np.cumsum(np.random.default_rng(4).uniform(2, 6, 20))
    life = Life(pump(13, *[(start, start + 0.25, FLOW, 5) for start in starts])).until()
    calls = np.array(life.rows_of_calls())
    assert [start for start in starts if not ((calls >= day(start)) & (calls < day(start + 0.25))).any()] == []


def with_tremors(weather):
    """Every few days five sensors tremble for some hours, which T² sees and `relations` does not."""
    values = pump(6)
    if weather:
        values[:, 5] = 10 + lfilter([0.2], [1, -0.99], np.random.default_rng(2).normal(size=len(values)))
    for start in np.cumsum(np.random.default_rng(4).uniform(2, 4, 13)):
        rows = np.arange(day(start), day(start + 0.2))
        values[rows, :5] += (-1) ** rows[:, None]
    return Life(values, inputs=["noise"], limits_from_history=False)


def test_stale_learners_stop_calling_and_a_fault_still_calls():
    life = with_tremors(weather=True)
    life.values[day(34) : day(34.5), SPEED] += 6
    assert len(life.until(day(20)).restart().until(day(34)).calls()) == 3
    assert life.until(day(35)).calls()[3:] == [("anomaly", "raised", "speed")]


def test_no_learner_goes_stale_on_an_asset_without_seasons():
    assert len(with_tremors(weather=False).until().calls()) == 13


def test_a_confirmed_fault_has_stale_learners_believed_again():
    life = with_tremors(weather=True).until(day(20))
    last_alarm = life.raised()[-1].alarm.id
    assert len(life.calls()) == 3
    assert len(life.do("confirm", alarm_id=last_alarm).until(day(30)).calls()) > 3


# Sensors that come and go while a notice stands


def test_a_notice_outlives_a_new_sensor_and_still_ends_with_its_trouble():
    values = pump(6, (0, 28, FLOW, 6), sensors=7)
    values[: day(14), 6] = np.nan
    life = Life(values).until(day(14))
    before = life.notice()
    assert life.until(day(28)).shares[-1, 6] > 0
    assert (life.active(), life.notice().id) == ({NOTICE: ["flow"]}, before.id)
    assert life.notice().explanation.sensors[0].residual == pytest.approx(6, abs=0.5)
    assert life.until().active() == {}
    assert max(life.rows_of_calls()) < day(28)


def test_a_notice_ends_when_its_sensor_is_ignored_and_the_others_stay_watched():
    life = Life(pump(3, (0, None, FLOW, 6), (10, None, HEAT, 3))).until(day(7))
    assert life.do("ignore_sensor", sensor="flow").active() == {}
    assert life.until().calls() == [FLOW_CALLS, ("anomaly", "raised", "heat")]
    assert life.active() == {NOTICE: ["heat"]}


@pytest.mark.parametrize("how", ["ignored", "gone"])
def test_a_notice_still_ends_when_sensors_that_explained_its_own_are_lost(how):
    values = driven(usual_load(day(28)))
    values[ONSET : day(21), FLOW] += 3
    life = Life(values).until(day(7))
    for sensor in (CURRENT, HEAT):
        if how == "ignored":
            life.do("ignore_sensor", sensor=NAMES[sensor])
        else:
            values[day(7) :, sensor] = np.nan
    assert life.until(day(21)).active() == {NOTICE: ["flow"]}
    assert life.until().active() == {}
    assert life.calls() == [FLOW_CALLS]


def test_a_trouble_has_not_grown_when_the_sensors_that_explain_its_own_are_back():
    values = driven(usual_load(day(14)))
    values[ONSET:, FLOW] += 12
    values[day(1) : day(6), 1:] = np.nan
    life = Life(values).until()
    assert life.events(NOTICE) == ["raised"]


@pytest.mark.parametrize("seed", [0, 1, 4, 5])
def test_a_notice_stays_while_its_own_sensor_is_gone(seed):
    values = pump(4, (0, 14, FLOW, 6), seed=seed)
    values[day(7) : day(14), FLOW] = np.nan
    life = Life(values)
    assert life.until(day(14)).active() == {NOTICE: ["flow"]}
    assert life.until().active() == {}
    assert life.calls() == [FLOW_CALLS]


# The switches


def test_without_relations_there_is_no_such_column_and_no_hand_over():
    life = Life(pump(2, (0, None, FLOW, 6)), relations=False).until()
    assert "relations" not in life.blocks[0].learner_names
    assert list(life.active()) == ["anomaly"]


def test_without_learning_new_conditions_a_new_load_calls():
    assert Life(with_a_new_load(), learn_new_conditions=False).until(day(3)).events()[0] == "raised"


def test_without_limits_from_history_ordinary_upsets_go_on_calling():
    values, random = pump(8), np.random.default_rng(5)
    for start in np.cumsum(random.integers(15, 45, len(values) // 45 * 2)):
        values[start : start + 4, FLOW] += (start > WARMUP) * random.lognormal(0.7, 0.5)
    with_history, without = (Life(values, limits_from_history=on).until().rows_of_calls() for on in (True, False))
    assert 3 * sum(row > day(28) for row in with_history) < sum(row > day(28) for row in without)


def test_without_reports_of_wear_nothing_is_held_against_the_reference():
    life = Life(wear(pump(16), HEAT, -0.06), report_wear=False).until()
    assert not any(each.against_reference for t in life.transitions for each in t.alarm.explanation.sensors)


# Old snapshots and odd input


def test_an_asset_of_format_1_is_watched_at_once_and_gets_its_relations_later():
    """The sample has a row a second, so its first review is up to 18 hours away."""
    name, asset = "format-1-learner-settings", "lags-0"
    sample = read(f"{name}.json")
    monitor = Monitor(Settings(**sample["settings"]))
    assert monitor.restore(read(f"{name}.snapshot")) == []
    [story] = [Story(**fields) for fields in sample["stories"] if fields["asset"] == asset]
    values = np.resize(story.values, (66_000, len(story.sensors)))
    values[-20:, 1] += 10
    times_ms = time_in_samples(story.first_row + np.arange(len(values)))
    [scores] = monitor.process(Readings.of_asset(asset, story.sensors, times_ms, values)).scores
    assert np.isfinite(scores.score).all()
    relations = scores.learners[:, scores.learner_names.index("relations")]
    assert np.isnan(relations[0])
    assert relations[-100] < 1 < relations[-1]


def odd(kind):
    values = pump(2, (0, 7, FLOW, 6))
    match kind:
        case "holes":
            values[np.random.default_rng(0).random(values.shape) < 0.4] = np.nan
        case "outage":
            values[day(1) : day(6), 2:] = np.nan
        case "constant sensor":
            values[:, SPEED] = 0
        case "all constant":
            values[:] = 7
            values[ONSET:, FLOW] = 8
        case "huge spikes":
            values[[100, 500, day(2), day(9)], [0, 1, 2, 3]] = 1e29
        case "huge step":
            values[day(0) : day(7), FLOW] *= 1e27
        case "huge unit":
            values[:, FLOW] *= 1e27
        case "tiny unit":
            values[:, FLOW] *= 1e-29
        case "one sensor":
            values = values[:, :1]
    return values


ODD = "holes", "outage", "constant sensor", "all constant", "huge spikes", "huge step", "huge unit", "tiny unit"


@pytest.mark.parametrize("kind", [*ODD, "one sensor"])
def test_odd_input_gives_scores_and_no_warning(kind):
    values = odd(kind)
    life = Life(values).until(day(5)).restart().until()
    watched = np.isin(life.statuses(), ["watching", "adopting"]) & ~np.isnan(values).all(1)
    assert watched.sum() > 0.95 * (len(values) - WARMUP)
    assert np.isfinite(life.score[watched]).all()
    assert life.events("failed_learner") == []
    assert not any(re.search(r"\b(nan|inf)\b", t.alarm.explanation.message) for t in life.transitions)
