from producers.runtime.backfill import LONGEST_WAIT_MS, QUIET_MS, Backfill
from stream_ad import Readings, Settings
from stream_ad.aligning.aligner import Aligner
from stream_ad.aligning.tag_values import TagValueColumns

NOW_MS = 1_772_352_000_000


def new_backfill():
    settings = Settings()

    def new_aligner():
        return Aligner(settings.aligner, settings.limits)

    return Backfill(new_aligner(), new_aligner)


def add(backfill, after_ms, *values):
    past = TagValueColumns()
    for sensor, second, value in values:
        past.append(("pump", sensor), second * 1000, value)
    backfill.add(past, NOW_MS + after_ms)


def sent(backfill, after_ms, live_second=None):
    """[(second, *values)], with -1 for missing."""
    live = [] if live_second is None else [Readings.of_asset("pump", ["flow"], [live_second * 1000], [[0]])]
    return [
        (time_ms // 1000, *(value if value == value else -1 for value in row))
        for readings in backfill.rows(live, NOW_MS + after_ms)
        for time_ms, row in zip(readings.times_ms, readings.values.reshape(len(readings.times_ms), -1), strict=True)
    ]


def test_values_that_come_tag_by_tag_share_rows_and_live_rows_wait_behind_them():
    backfill = new_backfill()
    add(backfill, 0, ("flow", 10, 1), ("flow", 11, 2))
    add(backfill, 1000, ("level", 10, 50))
    assert sent(backfill, QUIET_MS, live_second=100) == []
    assert backfill.waiting_since_ms() == NOW_MS
    assert sent(backfill, 1000 + QUIET_MS) == [(10, 1, 50), (11, 2, 50), (100, 0)]
    assert backfill.waiting_since_ms() is None


def test_live_rows_do_not_wait_for_values_that_are_late_already():
    backfill = new_backfill()
    assert sent(backfill, 0, live_second=100) == [(100, 0)]
    add(backfill, 0, ("flow", 10, 1))
    assert sent(backfill, 1000, live_second=101) == [(101, 0)]
    assert sent(backfill, QUIET_MS) == [(10, 1)]


def test_a_long_flush_holds_live_rows_only_so_long():
    backfill = new_backfill()
    add(backfill, 0, ("flow", 10, 1))
    add(backfill, LONGEST_WAIT_MS, ("flow", 11, 2))
    assert sent(backfill, LONGEST_WAIT_MS, live_second=100) == [(10, 1), (11, 2), (100, 0)]


def test_a_value_is_held_into_the_next_part_but_never_back_in_time():
    backfill = new_backfill()
    add(backfill, 0, ("flow", 10, 1), ("level", 10, 50))
    sent(backfill, QUIET_MS)
    add(backfill, 0, ("flow", 11, 2))
    assert sent(backfill, QUIET_MS) == [(11, 2, 50)]
    add(backfill, 0, ("flow", 5, 3))
    assert sent(backfill, QUIET_MS) == [(5, 3)]
