"""The journal tells an alarm's story in order, and calls an operator only for news."""

from dataclasses import replace

import numpy as np

from stream_ad import Command
from tests.plants import Watch, plant, readings, time_of


def test_what_late_readings_show_is_entered_when_they_came():
    values = plant(1000)
    values[600:750, 0] += 8
    watch = Watch(values[:700])
    watch.transitions += watch.monitor.tick(time_of(5000))
    watch.transitions += watch.monitor.apply(Command(asset="pump", action="acknowledge"), time_of(5100))
    backfill = replace(readings(values[700:], 700), arrived_ms=np.array([time_of(6000)]))
    watch.transitions += watch.monitor.process(backfill).transitions

    by_time = sorted(watch.transitions, key=lambda transition: (transition.time_ms, transition.sequence))
    assert by_time == watch.transitions
    cleared = {t.alarm.kind: t for t in watch.transitions if t.event == "cleared"}
    assert cleared["no_data"].time_ms == cleared["no_data"].alarm.cleared_ms == time_of(6000)
    assert cleared["anomaly"].time_ms == time_of(6000)
    assert time_of(750) < cleared["anomaly"].alarm.cleared_ms < time_of(800)  # which is what its label needs


def test_a_rise_in_priority_is_marked_although_it_calls_nobody_anew():
    values = plant(700)
    values[600:, 0] += np.minimum(np.arange(100) * 3, 60)
    watch = Watch(values)
    [rise] = [transition for transition in watch.transitions if transition.escalated]
    assert (rise.announced, rise.alarm.priority, rise.note) == (False, "high", "the priority rose from low to high")


def test_a_shelf_says_who_and_why_for_as_long_as_it_lasts():
    values = plant(900)
    values[600:750, 0] += 8
    watch = Watch(values[:700])
    watch.do("shelve", duration_s=3600, user="Ana", reason="bearing on order")
    [alarm] = watch.feed(values[700:]).monitor.alarms()
    assert (alarm.active, alarm.silenced_by, alarm.silence_reason) == (False, "Ana", "bearing on order")
    assert watch.do("unshelve").alarm.silenced_by == ""


def test_a_command_by_the_wall_clock_does_not_redate_a_replays_later_faults():
    values = plant(1500)
    values[600:700, 0] += 8
    values[1200:1300, 1] += 8
    watch = Watch(values[:650])
    watch.monitor.apply(Command(asset="pump", action="acknowledge"), time_of(10_000_000))
    raised, cleared = watch.feed(values[650:]).raised()[-1], watch.transitions[-1]
    assert time_of(1200) <= raised.time_ms == raised.alarm.raised_ms < cleared.time_ms == cleared.alarm.cleared_ms
