"""What a model says that it can see, against what it then does."""

import numpy as np
import pytest

from stream_ad import Monitor, Readings, Settings
from stream_ad.monitoring.models.deployments import plan_deployments
from stream_ad.monitoring.models.model_file import ModelFile
from stream_ad.training import planting


def sensors_of(model):
    return {sensor.name: sensor for sensor in model.card.sensors}


def test_it_says_how_well_each_sensor_is_explained_and_by_which(trained, pump):
    pump["rare"] = np.where(np.arange(len(pump)) % 100, np.nan, 1)
    pump["set point"] = 7.0
    pump["energy"] = pump["current"].cumsum()
    pump = pump.rename(columns={"flow": "flow [l/s]"})
    sensors = sensors_of(trained(pump, config='[monitor]\ninputs = ["speed"]'))

    flow = sensors["flow [l/s]"]
    assert (flow.explained_by[0], flow.unit) == ("speed", "l/s")
    assert flow.unexplained == pytest.approx(0.5, rel=0.2)
    assert flow.explained > 0.99 > 0.1 > sensors["heat"].explained
    roles = [sensors[name].role for name in ("speed", "rare", "set point", "energy")]
    assert roles == ["input", "sparse", "constant", "counter"]
    assert "Warning: the others do not explain heat," in trained.output
    assert "Warning: too few values to be watched: rare." in trained.output


def test_model_show_gives_the_same_review_in_any_zone(trained, stream_ad, pump):
    trained(pump.rename(columns={"flow": "[bold]flow"}), "--timezone", "Asia/Tokyo")
    shown = stream_ad("model", "show", "pump.model")

    assert trained.output.startswith(shown)
    assert "[bold]flow " in shown and "2026-01-01 09:00" in shown
    assert "2026-01-01 01:00" in stream_ad("model", "show", "pump.model", "--timezone", "europe/berlin")


def calls_of(model, table):
    monitor = Monitor(Settings())
    [planned] = plan_deployments(ModelFile({"pump": model}), Settings())
    monitor.apply(planned.command, 0, planned.model_bytes)
    times_ms = table.index.as_unit("ms").astype("int64")
    journal = monitor.process(Readings.of_asset("pump", table.columns, times_ms, table)).transitions
    return [entry.alarm.explanation.sensors[0].sensor for entry in journal if entry.announced]


def test_the_smallest_step_holds_on_rows_that_the_model_has_not_seen(trained, pump):
    model = trained(pump, "--to", "2026-04-01", "--measure", "flow", "--measure", "heat")
    sensors = sensors_of(model)
    unseen = pump["2026-04-01":][:60]

    assert sensors["pressure"].step is None
    assert sensors["flow"].step.size < 3 * 0.5 < sensors["flow"].spread
    for name in ("flow", "heat"):
        assert 0 <= sensors[name].drift.delay_ms <= model.card.planting.drift_ms
        for times, calls in ((2, [name]), (0.3, [])):
            stepped = unseen.assign(**{name: unseen[name] + times * sensors[name].step.size * (np.arange(60) >= 12)})
            assert calls_of(model, stepped)[:1] == calls


def test_a_deaf_configuration_is_plain_to_see(trained, pump):
    keen = sensors_of(trained(pump, "--measure", "flow"))["flow"]
    dulled = sensors_of(trained(pump, "--measure", "flow", config="[monitor.sensors.flow]\nleast_change = 10"))["flow"]
    deaf = sensors_of(trained(pump, "--measure", "flow", config="[monitor]\nlimit_factor = 1e9"))["flow"]

    assert dulled.step.size > 7 > 4 * keen.step.size
    assert deaf.step.size is None
    assert deaf.drift.size  # wear is held against the reference, which has no such factor
    assert "Warning: no step was called in flow, however large." in trained.output
    assert "none up to" in trained.output


def test_a_counters_fault_is_planted_in_its_rate(trained, pump):
    pump["energy"] = pump.pop("current").cumsum()
    assert sensors_of(trained(pump, "--measure", "energy"))["energy"].step.size < 1


def test_the_work_is_bounded_and_says_what_it_left(trained, pump, monkeypatch):
    monkeypatch.setattr(planting, "WORK_VALUES", 150_000)
    model = trained(pump, "--measure", "*")

    assert [sensor.step is not None for sensor in model.card.sensors] == [True, True, False, False, False]
    assert len(model.card.planting.starts_ms) == 1
    assert "Faults were planted in only 2 sensors" in trained.output


def test_a_short_history_gets_a_model_and_no_figures(trained, pump):
    assert trained(pump[:60], "--measure", "*").card.planting is None
    assert "the history is too short" in trained.output
    assert "it does not know which sensors explain which" in trained.output
