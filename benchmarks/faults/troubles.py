"""Faults in the data. Each takes a healthy victim and a source of chance, and returns its script.

What a script expects is what the manual promises. None of it is taken from a Monitor.
"""

import math

from benchmarks.faults.scripts import HISTORY_ROWS, MODEL_PIECES, Notice, Order, PlantedFault, Row, Script
from producers.simulator.machines import PUMP
from stream_ad import Command, Monitor, Settings
from stream_ad.monitoring.models.deployments import plan_deployments
from stream_ad.monitoring.models.model_file import ModelFile

HOUR_MS = 3_600_000
YEAR_2000_MS = 946_684_800_000
SENSOR, NEW_NAME = "vibration_mm_s", "VT-4711"
FAULT_ROWS = 8

# What the manual says that it takes, with the row that tells.
CLOCK_FOLLOWED_S = 6
PERIOD_FOLLOWED_ROWS = 17
SENSOR_MISSED_S = 31
JITTER_ROWS_LOST = 12  # while the wait is being learnt, which takes five as a rule; without it, 35 would be


def _fault_at(second, rows=FAULT_ROWS, **expected):
    return PlantedFault(SENSOR, range(second, second + rows), **expected)


def _from_onset(victim, rows, change):
    return [change(row) if row.second >= victim.onset_s else row for row in rows]


def _one_row_dated(victim, time_ms):
    fault = _fault_at(victim.onset_s + 3)
    rows = victim.rows(fault)
    rows[victim.onset_s] = rows[victim.onset_s]._replace(time_ms=time_ms)
    return Script(victim, rows, [fault], rows_lost=1)


def one_row_ahead(victim, chance):
    return _one_row_dated(victim, victim.start_ms + round(chance.uniform(0.5, 20) * HOUR_MS))


def one_row_dated_2000(victim, chance):
    return _one_row_dated(victim, YEAR_2000_MS + chance.randrange(HOUR_MS))


def _clock_set(victim, by_ms):
    fault = _fault_at(victim.onset_s + 25)
    rows = _from_onset(victim, victim.rows(fault), lambda row: row._replace(time_ms=row.time_ms + by_ms))
    return Script(
        victim, rows, [fault], Notice("clock", CLOCK_FOLLOWED_S), rows_lost=CLOCK_FOLLOWED_S, waits_on_the_log=True
    )


def clock_set_back(victim, chance):
    return _clock_set(victim, -chance.choice([1, 2, 8, 24 * 365]) * HOUR_MS)


def clock_set_ahead(victim, chance):
    return _clock_set(victim, chance.choice([1, 2, 8]) * HOUR_MS)


def jittered_times(victim, chance):
    """Rows come in the order of their measuring, and their times are up to 3 s off."""
    fault = _fault_at(victim.onset_s + 60, 2 * FAULT_ROWS)
    rows = _from_onset(
        victim, victim.rows(fault), lambda row: row._replace(time_ms=row.time_ms + chance.randint(-3000, 3000))
    )
    return Script(victim, rows, [fault], rows_lost=JITTER_ROWS_LOST, waits_on_the_log=True)


def jittered_delivery(victim, chance):
    """Rows have their true times, and each is up to 6 s on its way."""
    fault = _fault_at(victim.onset_s + 60, 2 * FAULT_ROWS)
    rows = _from_onset(victim, victim.rows(fault), lambda row: row._replace(second=row.second + chance.randint(0, 6)))
    return Script(victim, rows, [fault], rows_lost=JITTER_ROWS_LOST, waits_on_the_log=True)


def backfill(victim, chance):
    """A gateway sends rows from hours ago, a window each second, beside the live ones."""
    ago_s = chance.randint(2, 6) * 3600
    windows = {victim.onset_s + index: victim.past(ago_s - index * HISTORY_ROWS) for index in range(10)}
    fault = _fault_at(victim.onset_s + 3)
    return Script(victim, victim.rows(fault), [fault], remark="readings were not scored", backfill=windows)


def longer_period(victim, chance):
    """The fault comes before the new period can be known."""
    period_s = chance.choice([3, 5, 10]) if victim.onset_s < 60 else 3
    fault = PlantedFault(SENSOR, range(victim.onset_s + 8 * period_s, victim.onset_s + 12 * period_s))
    known_s = PERIOD_FOLLOWED_ROWS * period_s
    rows = victim.rows(fault, until_s=victim.onset_s + known_s + 1)
    rows = rows[: victim.onset_s] + rows[victim.onset_s :: period_s]
    return Script(victim, rows, [fault], Notice("changed_period", known_s), silence_s=10 * period_s)


def shorter_period(victim, chance):
    """Each row is followed by others with nearly its values. The fault comes once the new period is known."""
    per_second = chance.choice([4, 10])
    fault = _fault_at(victim.onset_s + 8)
    rows = victim.rows(fault)
    faster = [
        Row(row.second, row.time_ms + 1000 * part // per_second, _a_little_off(row.values, chance))
        for row in rows[victim.onset_s :]
        for part in range(per_second)
    ]
    known_s = math.ceil(PERIOD_FOLLOWED_ROWS / per_second)
    return Script(victim, rows[: victim.onset_s] + faster, [fault], Notice("changed_period", known_s))


def _a_little_off(values, chance):
    return {sensor: value + chance.gauss(0, PUMP.noise[sensor] / 4) for sensor, value in values.items()}


def dead_sensors(victim, chance):
    """All sensors but one or two have no value, or are left out. The fault is on one that is left."""
    fault = _fault_at(victim.onset_s + SENSOR_MISSED_S, excused_by="missing_sensor")
    alive = [SENSOR, "flow_m3_h"][: chance.randint(1, 2)]
    as_null = chance.random() < 0.5

    def without_the_dead(row):
        nulls = dict.fromkeys(row.values if as_null else ())
        return row._replace(values=nulls | {sensor: row.values[sensor] for sensor in alive})

    rows = _from_onset(victim, victim.rows(fault), without_the_dead)
    return Script(victim, rows, [fault], Notice("missing_sensor", SENSOR_MISSED_S))


def _renamed(row):
    return row._replace(values={NEW_NAME if name == SENSOR else name: value for name, value in row.values.items()})


def renamed_tag(victim, chance):
    """The fault is on the sensor that has been renamed, and nobody says which it is."""
    fault = _fault_at(victim.onset_s + SENSOR_MISSED_S, excused_by="missing_sensor")
    return Script(
        victim, _from_onset(victim, victim.rows(fault), _renamed), [fault], Notice("missing_sensor", SENSOR_MISSED_S)
    )


def renamed_tag_mapped(victim, chance):
    """An operator answers the notice by mapping the new name to the old, and the fault must then be called."""
    mapped_s = victim.onset_s + SENSOR_MISSED_S + 2
    issued_ms = victim.start_ms + 1000 * mapped_s
    mapping = Command(asset=victim.asset, action="map_sensor", sensor=SENSOR, new_name=NEW_NAME, issued_ms=issued_ms)
    fault = _fault_at(mapped_s + 2)
    rows = _from_onset(victim, victim.rows(fault), _renamed)
    return Script(victim, rows, [fault], Notice("missing_sensor", SENSOR_MISSED_S), orders=[Order(mapped_s, mapping)])


def text_value(victim, chance):
    """Each message gains a state in words."""
    fault = _fault_at(victim.onset_s + 3)
    rows = _from_onset(victim, victim.rows(fault), lambda row: row._replace(values=row.values | {"state": "RUNNING"}))
    return Script(victim, rows, [fault])


def deployment(victim, chance):
    """A model is deployed and calls a fault. It is rolled back, and the former one calls the next."""
    trainer = Monitor(Settings(monitor={"warmup": HISTORY_ROWS - 50}))
    trainer.process(victim.past())
    model = trainer.export_model(victim.asset)
    (planned,) = plan_deployments(ModelFile({victim.asset: model}), Settings())

    first = _fault_at(victim.onset_s + MODEL_PIECES + 3, model=model.id)
    rollback_s = first.seconds.stop + 2
    second = PlantedFault("bearing_temp_c", range(rollback_s + 3, rollback_s + 3 + FAULT_ROWS))
    rollback = Command(asset=victim.asset, action="rollback", issued_ms=victim.start_ms + 1000 * rollback_s)
    orders = [Order(victim.onset_s, planned.command, planned.model_bytes), Order(rollback_s, rollback)]
    return Script(victim, victim.rows(first, second), [first, second], orders=orders)


TROUBLES = {
    trouble.__name__: trouble
    for trouble in (
        one_row_ahead,
        one_row_dated_2000,
        clock_set_back,
        clock_set_ahead,
        jittered_times,
        jittered_delivery,
        backfill,
        longer_period,
        shorter_period,
        dead_sensors,
        renamed_tag,
        renamed_tag_mapped,
        text_value,
        deployment,
    )
}
