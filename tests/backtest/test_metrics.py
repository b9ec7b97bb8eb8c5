import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from stream_ad.backtest.asset_scores import split_by_asset
from stream_ad.backtest.metrics.counts import AssetCounts
from stream_ad.backtest.metrics.figures import figures
from stream_ad.backtest.metrics.thresholds import ScoreHistogram
from stream_ad.results import Scores, Status

# "A" is adopting with a score, and "a" without one.
STATUSES = {"w": Status.warming_up, "a": Status.adopting, "A": Status.adopting, "o": Status.off, "s": Status.settling}


def scores_of(status, alarm, owner):
    """Scores without sensors or learners. `status` and `alarm` are timelines with a character an hour."""
    rows, assets = len(status), [f"pump-{index}" for index in range(max(owner) + 1)]
    return Scores(
        assets=assets,
        sensors=[()] * len(assets),
        learner_names=(),
        owner=owner,
        source=np.arange(rows),
        times_ms=np.arange(rows) * 3_600_000,
        status=np.array([STATUSES.get(mark, Status.watching) for mark in status], np.uint8),
        mode=np.array([int(mark) if mark.isdigit() else mark == "." for mark in status], np.int8),
        alarm=np.array([mark == "#" for mark in alarm]),
        **dict.fromkeys(("progress", "change"), np.zeros(rows, np.float32)),
        score=np.array([np.nan if mark in "waos" else 0 for mark in status], np.float32),
        **dict.fromkeys(("learners", "shares", "ranking", "actual", "expected"), np.zeros((rows, 0))),
    )


def tally(status, truth, alarm, rows_a_call):
    """Each is a timeline with a character an hour."""
    truths = np.array(["?.#".index(mark) - 1 for mark in truth], np.int8)
    counted = AssetCounts(3_600_000)
    for call in split_by_asset(scores_of(status, alarm, owner=np.arange(len(truth)) // rows_a_call)):
        counted.add(call, truths[call.source])
    return counted


@pytest.mark.parametrize("rows_a_call", [1, 3, 100])
def test_a_timeline(rows_a_call):
    counted = tally(
        "www.......................",
        ".#.....####....##...??....",
        "....##...####.......#....#",
        rows_a_call,
    )
    assert counted.faults_in_warmup == 1
    found = figures([counted])
    assert found.pop("calls_per_month") is found.pop("false_calls_per_month") is None  # 23 hours are too few
    assert found == pytest.approx(
        {
            "rows": 26,
            "rows_scored": 23,
            "alarms": 4,
            "alarms_per_day": 4 * 24 / 23,
            "share_in_alarm": 8 / 23,
            "share_not_watched": 3 / 26,
            "stops": 0,
            "calls": 0,
            "budget_per_month": 1,
            "quiet_episodes": 0,
            "false_calls": 0,
            "events": 2,
            "events_caught": 1,
            "mean_delay_s": 7200,
            "longest_delay_s": 7200,
            "false_alarms": 2,
            "false_alarms_per_day": 2 * 24 / 15,
            "healthy_share_in_alarm": 5 / 15,
            "precision": 2 / 7,
            "recall": 2 / 6,  # the rows before the alarm do not count as found
            "f1": 4 / 13,
        },
        rel=1e-5,
    )


def test_adopting_rows_are_watched_if_they_have_a_score():
    found = figures([tally("..AAAa..", "...#....", "...##...", 9)])
    assert (found["rows_scored"], found["events_caught"], found["share_not_watched"]) == (7, 1, 1 / 8)
    assert found["share_in_alarm"] == pytest.approx(2 / 7, rel=1e-5)


def test_a_fault_on_adopting_rows_without_a_score_is_missed():
    found = figures([tally("..aaa..", "...#...", "##...##", 9)])
    assert (found["alarms"], found["events"], found["events_caught"], found["rows_scored"]) == (2, 1, 0, 4)


@pytest.mark.parametrize("rows_a_call", [1, 100])
def test_stops_and_modes_are_counted_and_only_a_running_asset_can_miss_a_fault(rows_a_call):
    counted = tally("11ooss22s1oo", "..#..#......", "............", rows_a_call)
    assert (counted.modes, figures([counted])["stops"], figures([counted])["events"]) == ({1: 3, 2: 2}, 2, 1)
    assert [(stop.start_ms / 3.6e6, stop.end_ms / 3.6e6) for stop in counted.stops.earliest] == [(2, 3), (10, 11)]


def test_without_labels_there_is_no_accuracy():
    assert "precision" not in figures([tally("....", "????", ".#..", 9)])


@pytest.mark.parametrize("decimals", [1, 6])
def test_areas_agree_with_scikit_learn(decimals):
    random = np.random.default_rng(0)
    faulty = random.random(5000) < 0.1
    scores = np.exp(random.normal(size=5000) + 1.5 * faulty).round(decimals).astype(np.float32)
    histogram = ScoreHistogram()
    for part in np.array_split(np.arange(5000), 7):
        histogram.add(scores[part], faulty[part])
    found = histogram.figures()
    assert found["auprc"] == pytest.approx(average_precision_score(faulty, scores), abs=5e-4)
    assert found["auroc"] == pytest.approx(roc_auc_score(faulty, scores), abs=5e-4)
    assert found["precision_at_10"] == faulty[np.argsort(-scores)[:10]].mean()
    called = scores >= found["break_even_limit_factor"]
    assert called[faulty].mean() == pytest.approx(1 - called[~faulty].mean(), abs=0.02)
    assert found["break_even_accuracy"] == pytest.approx(called[faulty].mean(), abs=0.01)


def test_break_even_lies_midway_between_classes_that_do_not_overlap():
    histogram = ScoreHistogram()
    histogram.add(np.array([0.1, 0.5, 8, np.inf], np.float32), np.array([False, False, True, True]))
    assert histogram.curve().break_even() == (2, 1)
