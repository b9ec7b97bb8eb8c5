import numpy as np

from stream_ad import Readings, Status
from tests.monitor.states import SENSORS, SHIFTS, pump
from tests.scorer.rig import metric


def test_a_message_with_text_is_scored_and_its_text_is_counted_and_named(rig, caplog):
    counted = metric("text_values_total")
    rows = metric("rows_total", status=Status.warming_up.name)
    for row in range(3):
        rig.row("pump", rig.clock_ms + row, flow=row, state="RUN")

    rig.start().catch_up()

    assert not rig.dead_letters()
    assert metric("rows_total", status=Status.warming_up.name) == rows + 3
    assert metric("text_values_total") == counted + 3
    assert "'state' of 'pump' is 'RUN'" in caplog.text


def test_states_are_modes_and_stops_across_a_change_of_scorer(rig):
    rig.configure(monitor={"warmup": 200, "settle_s": 5, "off_when": 'state == "stopped"'})
    stays = [*SHIFTS, ("STOPPED", 20), ("IDLE", 30), ("MANUAL", 20), ("RUN", 20)]
    rows = pump([*stays, ("RUN", 20)], acts_as=[*stays, ("IDLE", 20)])
    times_ms = rig.clock_ms - 1000 * np.arange(len(rows))[::-1]
    rig.send(Readings.of_asset("pump", SENSORS, times_ms[:230], rows[:230]))
    rig.start().catch_up().stop()
    for time_ms, row in zip(times_ms[230:].tolist(), rows[230:], strict=True):
        rig.row("pump", time_ms, **dict(zip(SENSORS, row, strict=True)))

    rig.start().catch_up()

    assert rig.events("pump") == ["noted", "raised"]
    assert rig.journal()[0].note.startswith('state is "MANUAL"')
    rig.assert_undisturbed()
