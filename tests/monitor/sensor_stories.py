"""What the tests of missing, renamed and stuck sensors share."""

import numpy as np

from tests.monitor.deployed import restarted
from tests.plants import NAMES, START_MS, Watch, plant

MISSING = "missing_sensor"
QUICK = {"learners": ["t2"]}
FLOW, PRESSURE, CURRENT, SPEED, HEAT, NOISE = range(6)


def emptied(rows, *gaps, sensors=6):
    """A plant with gaps, each of which is its first row, its end, and its sensors."""
    values = plant(rows, sensors=sensors)
    for first, end, columns in gaps:
        values[first:end, columns] = np.nan
    return values


def renamed(**new_names):
    return [new_names.get(name, name) for name in NAMES]


def row_of(transition):
    return (transition.time_ms - START_MS) // 1000


def calls(watch):
    """The row and kind of each."""
    return [(row_of(entry), entry.alarm.kind) for entry in watch.transitions if entry.announced]


def notes(watch):
    return [entry.note for entry in watch.transitions if entry.event == "noted"]


def active(watch):
    """The sensors that each active alarm names, by its kind."""
    alarms = [alarm for alarm in watch.monitor.alarms() if alarm.active]
    return {alarm.kind: [each.sensor for each in alarm.explanation.sensors] for alarm in alarms}


def notice(watch, kind=MISSING):
    [alarm] = [alarm for alarm in watch.monitor.alarms() if alarm.kind == kind]
    return alarm


def assert_same_in_pieces(steps, rows=37, **monitor):
    """A step is values and their names, or a command's fields. The pieces have a restart between each two."""
    whole, pieces, journal = Watch(**monitor), Watch(**monitor), []
    for number, step in enumerate(steps):
        if isinstance(step, dict):
            whole.do(id=str(number), **step)
            pieces.do(id=str(number), **step)
            continue
        values, names = step
        whole.feed(values, names)
        for first in range(0, len(values), rows):
            journal += pieces.feed(values[first : first + rows], names).transitions
            pieces = restarted(pieces, **monitor)

    def told(entry):
        sensors = [each.sensor for each in entry.alarm.explanation.sensors]
        return entry.time_ms, entry.event, entry.alarm.kind, sensors, entry.note, entry.unwatched_sensors

    assert [told(entry) for entry in journal + pieces.transitions] == [told(entry) for entry in whole.transitions]
    return whole
