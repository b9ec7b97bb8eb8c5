"""A live asset's rows keep coming, whatever the clock that stamps its values does."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_ad.aligning import doubted_values, source_clock
from tests.aligning.test_aligner import add, make, table

NOW = 1_772_352_000_000
HOUR = 3_600_000


def live(error_ms, scans=100, period_s=1, tags="ab"):
    """Feed scans in real time. `error_ms(scan, tag)` is how wrong a stamp is, or None for no value.

    Gives the aligner, and the rows that came out without `finish`. A value is the number of its scan.
    """
    aligner, rows = make(period_s=period_s), []
    for second in range((scans + 2) * period_s + 15):
        scan, seconds_after = divmod(second, period_s)
        clock_ms = NOW + 1000 * second
        for tag in tags if scan < scans and not seconds_after else ():
            if (error := error_ms(scan, tag)) is not None:
                add(aligner, (f"p.{tag}", clock_ms + error, scan), clock_ms=clock_ms)
        rows += [(time - NOW, values) for _, time, values in table(aligner.rows(clock_ms))]
    return aligner, rows


def whole_scans(rows):
    return [values["a"] for _, values in rows if values.get("a", -1) == values.get("b")]


@pytest.mark.parametrize("tag", "ab")
def test_one_value_stamped_ahead_costs_that_value(tag):
    aligner, rows = live(lambda scan, own: 2 * HOUR * ((scan, own) == (40, tag)))
    assert [time for time, _ in rows] == list(range(0, 100_000, 1000))
    assert whole_scans(rows) == [scan for scan in range(100) if scan != 40]
    assert aligner.left_out == {source_clock.AHEAD: 1} and not aligner.set_back_ms


@pytest.mark.parametrize(
    ("stray_scan", "period_s", "clock_error_ms"),
    [(0, 1, 0), (10, 60, 0), (10, 1, -5 * HOUR)],
    ids=["the very first", "of a slow source", "of a source that is behind"],
)
def test_after_a_stray_row_that_was_sent_the_rows_go_back_to_the_true_time(stray_scan, period_s, clock_error_ms):
    _, rows = live(lambda scan, _: clock_error_ms + 2 * HOUR * (scan == stray_scan), scans=40, period_s=period_s)
    on_time = [row for row in rows if row[0] == clock_error_ms + row[1]["a"] * period_s * 1000]
    assert whole_scans(on_time) == [scan for scan in range(40) if scan != stray_scan]
    assert len(rows) == 40


@pytest.mark.parametrize("period_s", [1, 60])
@pytest.mark.parametrize("step_ms", [-2 * HOUR, 2 * HOUR, -20 * 365 * 24 * HOUR])
def test_a_clock_that_is_changed_for_good_is_followed_and_no_value_is_lost(step_ms, period_s):
    aligner, rows = live(lambda scan, _: step_ms * (scan >= 10), scans=40, period_s=period_s)
    assert rows == [(n * period_s * 1000 + step_ms * (n >= 10), {"a": n, "b": n}) for n in range(40)]
    assert not aligner.left_out
    assert aligner.set_back_ms["p"] == pytest.approx(max(0, -step_ms), rel=0.01)


def test_a_tag_that_reports_on_change_keeps_its_value_when_the_clock_is_set_back():
    _, rows = live(lambda scan, tag: None if tag == "b" and scan != 5 else -2 * HOUR * (scan >= 10), scans=40)
    assert rows[-1] == (39_000 - 2 * HOUR, {"a": 39, "b": 5})


@pytest.mark.parametrize("wrong", "ac")
def test_of_two_clocks_the_one_that_agrees_with_ours_is_kept(wrong):
    aligner, rows = live(lambda _, tag: 2 * HOUR * (tag == wrong), tags="abc")
    assert [(time, values["b"]) for time, values in rows if 20_000 <= time < HOUR] == [
        (1000 * scan, scan) for scan in range(20, 100)
    ]
    assert aligner.examples[source_clock.AHEAD] == f"p/{wrong}"


def test_one_tag_that_is_behind_moves_nothing():
    aligner, rows = live(lambda scan, tag: -HOUR * (tag == "b" and scan > 9))
    assert [time for time, _ in rows] == list(range(0, 100_000, 1000))
    assert not list(aligner.finish()) and not aligner.set_back_ms
    assert aligner.left_out == {source_clock.LATE: 90}


def test_a_burst_of_repeats_before_a_silence_is_no_new_clock():
    aligner = make()
    add(aligner, *(("p.a", NOW + 1000 * n, n) for n in range(60)), clock_ms=NOW + 60_000)
    assert len(table(aligner.rows(NOW + 70_000))) == 60
    add(aligner, *(("p.a", NOW + 1000 * n, n) for n in range(40, 60)), clock_ms=NOW + 70_000)
    assert not table(aligner.rows(NOW + HOUR)) and aligner.waiting_since_ms() is None


def test_doubted_values_are_bounded_and_hold_back_receipts(monkeypatch):
    monkeypatch.setattr(doubted_values, "MOST_VALUES", 5)
    aligner = make(wait_s=0)
    add(aligner, ("p.a", NOW, 0), clock_ms=NOW)
    assert len(table(aligner.rows(NOW + 1))) == 1
    for n in range(6):
        assert not table(aligner.rows(NOW + 1))
        add(aligner, ("p.a", NOW + HOUR + 1000 * n, n), clock_ms=NOW + 1)
        assert aligner.waiting_since_ms() == NOW + 1
    assert len(table(aligner.rows(NOW + 2))) == 6


ERRORS = st.sampled_from([0, 3000, -3000, 30_000, -30_000, 2 * HOUR, -2 * HOUR, -5000 * HOUR])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.integers(1, 25), ERRORS, ERRORS), max_size=4), ERRORS)
def test_half_a_minute_after_any_history_of_clocks_every_scan_is_a_row(spells, last_error_ms):
    errors = [{"a": a, "b": b} for scans, a, b in spells for _ in range(scans)]
    settled = len(errors) + 30
    _, rows = live(lambda scan, tag: errors[scan][tag] if scan < len(errors) else last_error_ms, scans=settled + 10)
    assert whole_scans(rows)[-10:] == list(range(settled, settled + 10))
