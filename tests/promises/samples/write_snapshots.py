"""Writes a snapshot, and beside it the rows that follow and what the same Monitor, never stopped, made of them.

Copy `tests/promises` into a checkout of the release that is to write them, and run there:

    python -m tests.promises.samples.write_snapshots PREFIX [NAME ...]
"""

import sys
from dataclasses import asdict

import numpy as np

from stream_ad import Monitor, Settings
from tests.patterns import pumps
from tests.plants import plant
from tests.promises.stories import Story, play, write

SAVED_AT, END = 300, 600  # rows
MONITOR = {"warmup": 100, "rcae": {"warmup_steps": 30}}
T2_ONLY = {"learners": ["t2"]}  # where the learners are beside the point, since the autoencoder's state is large


def story(asset, sensors, *, first_row=0, faults=(), commands=()):
    """`sensors` is a number, or "pump". A fault is a first row, an end row, and an offset of the second sensor."""
    seed = sum(asset.encode())
    if sensors == "pump":
        names, values = list(pumps.SENSORS), pumps.pump(seed, END)
    else:
        names, values = [f"s{n}" for n in range(sensors)], plant(END, seed, sensors)
    for start, stop, offset in faults:
        values[start:stop, 1] += offset
    commands = [(row, {"action": action} | dict(*fields)) for row, action, *fields in commands]
    return Story(asset, names, values[first_row:].round(2), first_row, commands)


def warm_up():
    grown = story("new-sensor", 3)
    grown.values[:250, 2] = np.nan
    return {"relearning": T2_ONLY, "new-sensor": T2_ONLY}, [
        story("one-sensor", 1, first_row=290),
        story("five-sensors", 5, first_row=210, faults=[(560, 580, 40)]),
        story("relearning", 3, commands=[(260, "relearn")]),
        grown,
    ]


def alarms():
    fault = [(270, 340, 40)]
    stuck = story("stuck", 3)
    stuck.values[200:340, 2] = stuck.values[200, 2]
    out_of_service = [(280, "take_out_of_service", {"user": "ada", "reason": "overhaul"}), (320, "return_to_service")]
    ignoring = [(280, "ignore_sensor", {"sensor": "s1"}), (350, "watch_sensor", {"sensor": "s1"})]
    return {"*": T2_ONLY, "*acknowledged": {"learners": ["t2", "rcae", "vmf"]}}, [
        story("unacknowledged", 2, faults=[(290, 340, 40)]),
        story("acknowledged", 9, faults=[(230, 340, 40), (560, 580, -40)], commands=[(290, "acknowledge")]),
        story("shelved", 3, faults=fault, commands=[(280, "shelve", {"duration_s": 40})]),
        story("returned", 3, faults=[(220, 240, 40)], commands=[(330, "confirm")]),
        story("out-of-service", 3, faults=fault, commands=out_of_service),
        story("ignoring", 4, faults=fault, commands=ignoring),
        stuck,
    ]


def acceptances():
    return {"*-undone": T2_ONLY}, [
        story("adopting", 3, faults=[(260, END, 40)], commands=[(280, "accept")]),
        story("adopted", 4, faults=[(150, END, 40)], commands=[(170, "accept"), (580, "undo_accept")]),
        story("adopting-undone", 3, faults=[(260, 340, 40)], commands=[(280, "accept"), (310, "undo_accept")]),
        story("adopted-undone", 2, faults=[(150, 340, 40)], commands=[(170, "accept"), (310, "undo_accept")]),
    ]


def operation():
    """Pumps with two modes, a totaliser and a constant sensor, which stop now and then."""
    stops = {"running": (150, 170), "off": (280, 320), "settling": (270, 295), "off-in-alarm": (280, 320)}
    stories = [story(name, "pump", faults=[(260, 350, 10)] * (name == "off-in-alarm")) for name in stops]
    for each in stories:
        each.values[slice(*stops[each.asset]), :3] = 0
    return {"*": {"off_when": "speed < 5", "settle_s": 10}, "off*": T2_ONLY}, stories


def patterns():
    return {"*": {"patterns": "tests/patterns/pumps-1.patterns"}, "own-*": T2_ONLY}, [
        story("borrowed", "pump", first_row=250),
        story("own", "pump"),
        story("own-in-alarm", "pump", faults=[(290, 340, 10)]),
        story("own-accepted", "pump", faults=[(150, END, 10)], commands=[(170, "accept"), (580, "undo_accept")]),
    ]


def learner_settings():
    overrides = {
        "lags-0": T2_ONLY | {"t2": {"lags": 0}},
        "lags-2": T2_ONLY | {"t2": {"lags": 2}},
        "two-directions": {"learners": ["vmf"], "vmf": {"directions": 2, "test_rows": 20, "measure": "mean"}},
        "seed-7": {"learners": ["rcae"], "seed": 7},
        "no-noise": {"learners": ["rcae"], "rcae": {"noise_threshold": np.inf}},
    }
    return overrides, [story(name, 5 if name == "two-directions" else 3) for name in overrides]


def plug_ins():
    learner, river = "tests.promises.plug_ins:Distance", "tests.promises.plug_ins:trees"
    overrides = {
        "learner": {"learners": [learner]},
        "river": {"learners": ["t2", river]},
        "both": {"learners": [river, "vmf", learner, "t2"]},
    }
    return overrides, [
        story("learner", 3, faults=[(290, 340, 40)]),
        story("river", 2),
        story("both", 3, faults=[(150, END, 40)], commands=[(170, "accept"), (580, "undo_accept")]),
    ]


def undo_in_alarm():
    """Between them, its assets have every part that a snapshot can hold."""
    learners = ["t2", "rcae", "vmf", "tests.promises.plug_ins:Distance", "tests.promises.plug_ins:trees"]
    commands = [(150, "accept"), (320, "undo_accept")]
    return {"pump": {"learners": learners, "patterns": "tests/patterns/pumps-1.patterns"}}, [
        story("pump", "pump", faults=[(130, 340, 10), (280, 340, 10)], commands=commands),
        story("new", 3, first_row=250),
    ]


def write_sample(name, overrides, stories):
    settings = {"device": "cpu", "monitor": MONITOR, "assets": overrides}
    monitor = Monitor(Settings(**settings))
    play(monitor, stories, 0, SAVED_AT)
    write(f"{name}.snapshot", monitor.snapshot())
    sequel = {
        "settings": settings,
        "rows": [SAVED_AT, END],
        "statuses": {asset: status.name for asset, status in monitor.statuses().items()},
        "alarms": [alarm.model_dump(mode="json") for alarm in monitor.alarms()],
        "stories": [asdict(rest) | {"values": rest.values.tolist()} for rest in (s.since(SAVED_AT) for s in stories)],
        "outcomes": play(monitor, stories, SAVED_AT, END),
    }
    write(f"{name}.json", sequel)


if __name__ == "__main__":
    prefix, *names = sys.argv[1:]
    for make in (warm_up, alarms, acceptances, operation, patterns, learner_settings, plug_ins, undo_in_alarm):
        name = make.__name__.replace("_", "-")
        if name in names or not names:
            write_sample(f"{prefix}-{name}", *make())
