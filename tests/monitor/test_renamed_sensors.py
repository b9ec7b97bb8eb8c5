"""Tags that get another name, and operators who map that to the old one."""

import numpy as np
import pytest

from stream_ad import Command, Monitor, Readings, Settings
from tests.monitor.deployed import VALUES, deploy, with_step
from tests.monitor.sensor_stories import (
    FLOW,
    HEAT,
    MISSING,
    QUICK,
    active,
    assert_same_in_pieces,
    calls,
    emptied,
    notes,
    notice,
    renamed,
)
from tests.plants import NAMES, Watch, plant, readings, time_of

NEW = renamed(flow="FT101")
MAP = {"action": "map_sensor", "sensor": "flow", "new_name": "FT101"}


def after_a_rename(values, at=500, names=NEW, **monitor):
    return Watch(values[:at], **QUICK | monitor).feed(values[at:], names)


def suggestions(watch):
    return {each.sensor: each.likely_new_name for each in notice(watch).explanation.sensors}


def test_a_rename_is_told_with_a_suggestion():
    watch = after_a_rename(plant(600))
    assert notes(watch) == ["the model does not watch FT101 yet; one that does is learnt from 400 rows"]
    assert calls(watch) == [(530, MISSING)]
    assert notice(watch).explanation.message.endswith("08:08:20 UTC; flow may now be called FT101")
    assert watch.transitions[-1].unwatched_sensors == ("FT101",)


def test_a_new_sensor_with_other_values_is_named_but_not_suggested():
    watch = after_a_rename(with_step(plant(600), 500, size=500))
    assert suggestions(watch) == {"flow": ""}
    assert notice(watch).explanation.message.endswith("; FT101 is new")


def test_a_new_name_that_comes_later_is_added_to_the_notice():
    values = emptied(800, (500, 700, FLOW))
    assert suggestions(after_a_rename(values, at=700)) == {"flow": "FT101"}


@pytest.mark.parametrize("by", ["values", "names", "order"])
def test_each_tag_of_a_whole_asset_gets_its_own_suggestion(by):
    values = plant(600) + (100 * np.arange(6) if by == "values" else 0)
    names = [f"P1/{name.upper()}" if by == "names" else f"T{7 * number % 10}" for number, name in enumerate(NAMES)]
    order = list(range(6)) if by == "order" else [3, 0, 5, 1, 4, 2]
    watch = Watch(values[:500], **QUICK).feed(values[500:, order], [names[column] for column in order])
    assert suggestions(watch) == dict(zip(NAMES, names, strict=True))
    assert notice(watch).priority == "high"


def test_a_renamed_totaliser_is_known_by_its_count_and_goes_on_without_a_call():
    values = plant(900)
    values[:, FLOW] = values[:, FLOW].cumsum()
    watch = after_a_rename(values[:600])
    assert suggestions(watch) == {"flow": "FT101"}
    watch.do(**MAP)
    assert calls(watch.feed(values[600:], NEW)) == [(530, MISSING)]


def test_a_fault_on_the_new_name_is_said_and_not_learnt():
    values = with_step(plant(2100), 800)
    watch = after_a_rename(values[:2000])
    assert calls(watch) == [(530, MISSING)]
    assert notice(watch).priority == "medium"
    assert notice(watch).explanation.message.endswith("FT101 has left its usual range, and is not learnt")
    watch.do(**MAP)
    assert active(watch.feed(values[2000:], NEW)) == {"anomaly": ["flow", *active(watch)["anomaly"][1:]]}


def test_a_mapped_sensor_is_watched_at_once_with_all_that_was_learnt():
    values = with_step(plant(1500), 1400)
    mapped = after_a_rename(values[:600])
    entry = mapped.do(**MAP)
    assert (entry.renamed_sensors, entry.unwatched_sensors, mapped.monitor.alarms()) == ({"flow": "FT101"}, (), [])
    mapped.feed(values[600:], NEW)
    values[500:600, FLOW] = np.nan
    assert mapped.blocks[-1].sensors == [NAMES]
    np.testing.assert_allclose(mapped.score[600:], Watch(values, **QUICK).score[600:], rtol=1e-4)


def test_unmapped_it_joins_the_next_model_and_a_late_mapping_brings_back_the_former():
    values = with_step(plant(1700), 700, size=2.5)
    watch = after_a_rename(values[:1500])
    assert notes(watch)[-1] == "the model now watches FT101 too; the model no longer watches flow, for lack of values"
    assert (active(watch), suggestions(watch)) == ({MISSING: ["flow"]}, {"flow": "FT101"})
    watch.do(**MAP)
    assert active(watch.feed(values[1500:], NEW))["anomaly"][0] == "flow"


def test_a_whole_asset_is_mapped_one_by_one_after_its_next_model():
    values, names = with_step(plant(1400), 1300, HEAT), [f"new/{name}" for name in NAMES]
    watch = after_a_rename(values[:1200], names=names)
    for old, new in zip(NAMES, names, strict=True):
        assert watch.do("map_sensor", sensor=old, new_name=new).event == "applied"
        watch.feed(values[watch.rows : watch.rows + 3], names)
    assert active(watch.feed(values[watch.rows :], names)).keys() == {"anomaly"}
    assert calls(watch) == [(530, MISSING), (1302, "anomaly")]


@pytest.mark.parametrize(("at", "mapped_at"), [(200, 300), (200, 500), (12, 500)])
def test_a_rename_in_the_first_warm_up_can_be_mapped(at, mapped_at):
    values = with_step(plant(1200), 1100)
    watch = after_a_rename(values[:mapped_at], at=at)
    assert watch.do(**MAP).event == "applied"
    watch.feed(values[mapped_at:], NEW)
    assert (active(watch).keys(), calls(watch)[-1]) == ({"anomaly"}, (1102, "anomaly"))
    assert set(watch.monitor.export_model("pump").card.watched) == set(NAMES)


@pytest.mark.parametrize("name", ["flow", "FT101"])
def test_settings_under_either_name_hold(name):
    values = plant(900)
    values[700:720, FLOW], values[800:, FLOW] = 70, 0
    watch = after_a_rename(values[:600], sensors={name: {"high": 60, "unit": "l/s"}}, off_when=f"{name} < 5")
    watch.do(**MAP)
    [raised] = watch.feed(values[600:], NEW).raised("limit")
    assert raised.alarm.explanation.message.startswith("flow is 70 l/s, above its high limit")
    assert watch.statuses()[-1] == "off"


def test_a_unit_that_comes_with_the_new_name_is_the_sensors():
    values = plant(620)
    watch = after_a_rename(values[:600])
    watch.do(**MAP)
    window = readings(values[600:], 600, names=NEW)
    [scores] = watch.monitor.process(Readings(**vars(window) | {"units": {0: {"FT101": "l/s"}}})).scores
    assert scores.described["pump"]["flow"].unit == "l/s"


def test_either_name_or_both_may_come_and_the_new_one_wins():
    watch = after_a_rename(plant(600))
    watch.do(**MAP)
    rows = np.column_stack([plant(3), [51, np.nan, 53]])
    rows[2, FLOW] = np.nan
    assert watch.feed(rows, [*NAMES, "FT101"]).blocks[-1].actual[:, FLOW].tolist() == [51, rows[1, FLOW], 53]
    assert watch.feed(rows[:1, :6]).blocks[-1].actual[0, FLOW] == rows[0, FLOW]


def test_an_old_name_that_a_gateway_holds_at_its_last_value_can_be_mapped():
    values = plant(800)
    values = np.column_stack([values, values[:, FLOW]])
    values[500:, FLOW] = values[499, FLOW]
    watch = Watch(values[:500, :6], **QUICK).feed(values[500:600], [*NAMES, "FT101"])
    assert (active(watch), watch.do(**MAP).event) == ({"stuck_sensor": ["flow"]}, "applied")
    assert active(watch.feed(values[600:], [*NAMES, "FT101"])) == {}


def test_a_frozen_model_takes_a_mapping():
    watch, values = Watch(), with_step(VALUES[2000:2400], 300)
    deploy(watch, frozen=True)
    watch.feed(values[:100]).feed(values[100:200], NEW).do(**MAP)
    assert calls(watch.feed(values[200:], NEW)) == [(130, MISSING), (302, "anomaly")]


def test_an_undo_still_fits_once_the_columns_have_moved():
    values = plant(1700, sensors=7)
    watch = Watch(values[:500, :6], **QUICK).feed(values[500:510, :6], NEW).feed(values[510:1000], [*NEW, "oil"])
    watch.do("relearn")
    watch.do(**MAP)
    assert watch.feed(values[1000:1010], [*NEW, "oil"]).do("undo_accept").event == "applied"
    assert set(watch.monitor.export_model("pump").card.watched) == {*NAMES, "oil"}
    assert active(watch.feed(values[1010:], [*NEW, "oil"])) == {}


def test_a_wrong_mapping_is_undone_with_the_anomaly_that_it_raised():
    values = with_step(plant(800), 500, size=500)
    watch = after_a_rename(values[:600])
    watch.do(**MAP)
    assert active(watch.feed(values[600:650], NEW)).keys() == {"anomaly"}
    assert watch.do("unmap_sensor", sensor="flow").renamed_sensors == {}
    assert active(watch.feed(values[650:], NEW)) == {MISSING: ["flow"]}
    assert watch.transitions[-1].unwatched_sensors == ("FT101",)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("flow", "FT110", "no sensor called 'FT110'; did you mean 'FT101'?"),
        ("flwo", "FT101", "no sensor called 'flwo'; did you mean 'flow'?"),
        ("flow", "flow", "must differ"),
        ("heat", "FT101", "'heat' still has values"),
        ("FT101", "flow", "'FT101' still has values"),
        ("flow", "heat", "'heat' has been reporting beside 'flow'"),
    ],
)
def test_a_mapping_that_cannot_be_right_is_refused(old, new, reason):
    entry = after_a_rename(plant(600)).do("map_sensor", sensor=old, new_name=new)
    assert (entry.event, entry.renamed_sensors) == ("refused", {})
    assert reason in entry.note


def test_a_name_is_mapped_once_and_a_second_rename_replaces_the_first():
    values = plant(800)
    watch = after_a_rename(values[:600])
    assert "no name is mapped to 'flow'" in watch.do("unmap_sensor", sensor="flow").note
    watch.do(**MAP)
    watch.feed(values[600:700], renamed(flow="FT102"))
    assert "'FT101' is mapped to 'flow' already" in watch.do("map_sensor", sensor="FT101", new_name="FT102").note
    assert watch.do(**MAP | {"new_name": "FT102"}).renamed_sensors == {"flow": "FT102"}
    with pytest.raises(ValueError, match="needs a new_name"):
        Command(asset="pump", action="map_sensor", sensor="flow")


@pytest.mark.parametrize("mapped_at", [600, 1200])
def test_batches_and_restarts_change_nothing(mapped_at):
    values = with_step(plant(1400), 1300)
    steps = [(values[:500], NAMES), (values[500:mapped_at], NEW), MAP, (values[mapped_at:], NEW)]
    assert calls(assert_same_in_pieces(steps, rows=97, **QUICK)) == [(530, MISSING), (1302, "anomaly")]


def renamed_again_and_again(values, rows_per_call):
    """Every tag gets a new name each 200 rows, where `limits.sensors` has room for 8. A window is 10 rows."""
    monitor = Monitor(Settings(device="cpu", limits={"sensors": 8}, monitor=QUICK | {"warmup": 100}))
    windows = [
        readings(values[first : first + 10], first, names=[f"{name}{first // 200}" for name in NAMES])
        for first in range(0, len(values), 10)
    ]
    refused, transitions = [], []
    for first in range(0, len(windows), rows_per_call // 10):
        results = monitor.process(Readings.join(windows[first : first + rows_per_call // 10]))
        refused += [10 * (first + each.window) for each in results.refusals]
        transitions += results.transitions
        assert max((len(each.sensors[0]) for each in results.scores), default=0) <= 3 * len(NAMES)
    return refused, [(entry.time_ms, entry.event, entry.alarm.kind, entry.note) for entry in transitions]


def test_old_names_stop_counting_toward_the_limit_of_sensors():
    values = with_step(plant(2000), 1980, size=10)
    refused, journal = renamed_again_and_again(values, rows_per_call=10)
    assert refused == [first + row for first in range(200, 2000, 200) for row in (0, 10, 20)]
    assert (time_of(1980), "raised", "anomaly", "") in journal
    assert renamed_again_and_again(values, rows_per_call=2000) == (refused, journal)


def test_names_that_are_in_use_go_on_counting():
    monitor = Monitor(Settings(device="cpu", limits={"sensors": 8}, monitor=QUICK))
    others = [f"other/{name}" for name in NAMES]
    windows = [readings(plant(5), first, names=others if first % 10 else NAMES) for first in range(0, 300, 5)]
    assert [each.window for each in monitor.process(Readings.join(windows)).refusals] == list(range(1, 60, 2))
