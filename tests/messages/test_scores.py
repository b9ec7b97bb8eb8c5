import json
from contextlib import suppress
from dataclasses import fields, replace

import numpy as np
import pytest

from stream_ad.messages import scores as wire
from stream_ad.messages.envelope import Unreadable
from stream_ad.results import Scores, Status
from stream_ad.settings.sensors import SensorSettings

OIL = SensorSettings(description='Gear "oil"\n', unit="°C", high=90, low=0, valid=(-40, 200), least_change=2)


def some_scores(assets, rows_each, name="pump"):
    rows = assets * rows_each
    numbers = np.arange(rows * 3, dtype=np.float32).reshape(rows, 3)
    return Scores(
        assets=[f"{name}-{n}" for n in range(assets)],
        sensors=[("a", "b", "c\n" if n % 2 else "é") for n in range(assets)],
        learner_names=("t2", "vmf"),
        owner=np.repeat(np.arange(assets), rows_each),
        source=np.arange(rows),
        times_ms=np.arange(rows) + 1772352000000,
        status=np.full(rows, Status.watching, np.uint8),
        progress=np.ones(rows, np.float32),
        mode=(np.arange(rows) % 3).astype(np.int8),
        learners=numbers[:, :2] / 4,
        score=np.where(np.arange(rows) % 2, np.nan, 0.5).astype(np.float32),
        alarm=np.arange(rows) % 2 == 0,
        change=np.arange(rows) % 3 == 0,
        shares=numbers / 8,
        ranking=np.tile(np.array([2, 0, -1], np.int16), (rows, 1)),
        actual=numbers.astype(np.float64) + 0.1,
        expected=numbers.astype(np.float64) + 0.2,
    )


@pytest.mark.parametrize(("assets", "rows_each", "name"), [(3, 2, "pump"), (1, 30_000, "pump"), (9000, 1, "p" * 190)])
def test_scores_survive_and_stay_under_the_size_limit(assets, rows_each, name):
    sent = some_scores(assets, rows_each, name)
    values = list(wire.encode(sent))
    parts = [wire.decode(value) for value in values]

    assert max(map(len, values)) <= wire.MESSAGE_BYTES
    assert [part.assets[owner] for part in parts for owner in part.owner] == [sent.assets[n] for n in sent.owner]
    assert [names for part in parts for names in part.responsible()] == sent.responsible()
    for field in fields(Scores)[5:-2]:
        received = np.concatenate([getattr(part, field.name) for part in parts])
        np.testing.assert_array_equal(received, getattr(sent, field.name), strict=True)


def test_rows_that_were_set_aside_do_not_travel():
    scores = some_scores(2, 2)
    scores.status[:3] = Status.far_past, Status.far_future, Status.duplicate
    (received,) = map(wire.decode, wire.encode(scores))
    assert (received.assets, received.times_ms.tolist()) == (["pump-1"], [scores.times_ms[3]])
    assert list(wire.encode(scores, np.arange(3))) == []


def test_late_rows_travel_with_their_values_where_a_reader_that_does_not_know_them_finds_no_rows():
    scores = some_scores(2, 2)
    scores.status[1:3] = Status.late
    values = list(wire.encode(scores))
    on_time, late = map(wire.decode, values)
    assert (on_time.status.tolist(), late.status.tolist()) == ([Status.watching] * 2, [Status.late] * 2)
    assert (late.actual.tolist(), late.owner.tolist()) == (scores.actual[1:3].tolist(), [0, 1])
    headers = [json.loads(value.partition(b"\n")[0]) for value in values]
    assert [(header["rows"], header.get("late_rows")) for header in headers] == [(2, None), (0, 2)]


def test_a_damaged_message_is_refused_or_at_least_safe_to_use():
    (value,) = wire.encode(replace(some_scores(2, 2), described={"pump-1": {"a": OIL}}))
    for at in range(len(value)):
        with pytest.raises(Unreadable):
            wire.decode(value[:at])
        with suppress(Unreadable):
            wire.decode(value[:at] + b"9" + value[at + 1 :]).responsible()


def test_descriptions_travel_with_their_assets_and_cost_nothing_where_there_are_none():
    plain = some_scores(3, 1)
    described = replace(plain, described={"pump-0": {"a": OIL}, "pump-2": {"b": SensorSettings(unit="bar")}})
    assert wire.decode(*wire.encode(described)).described == described.described
    assert wire.decode(*wire.encode(described, np.array([1, 2]))).described == {"pump-2": described.described["pump-2"]}
    (undescribed,) = wire.encode(described, np.array([1]))
    assert [undescribed] == list(wire.encode(plain, np.array([1])))
    assert b"descri" not in undescribed


def test_alike_assets_share_one_description():
    plain = some_scores(1000, 1)
    fleet = replace(plain, described={asset: {"a": OIL.model_copy()} for asset in plain.assets})
    (value,) = wire.encode(fleet)
    assert len(value) - len(*wire.encode(plain)) < 2 * 1000 + 200
    assert wire.decode(value).described == fleet.described


def test_descriptions_never_take_a_message_past_its_limit(monkeypatch):
    monkeypatch.setattr(wire, "MESSAGE_BYTES", 1500)
    plain = some_scores(20, 2)
    described = {asset: {"a": SensorSettings(description=asset * 20)} for asset in plain.assets}
    too_long = dict.fromkeys("ab", SensorSettings(description="🔥" * 200))
    values = list(wire.encode(replace(plain, described=described | {"pump-7": too_long})))
    parts = list(map(wire.decode, values))
    assert max(map(len, values)) <= 1500
    assert sum(len(part.owner) for part in parts) == 40
    del described["pump-7"]
    assert {asset: sensors for part in parts for asset, sensors in part.described.items()} == described


def test_a_key_of_a_later_release_is_skipped():
    (value,) = wire.encode(replace(some_scores(1, 1), described={"pump-0": {"a": SensorSettings(unit="A", low=1)}}))
    received = wire.decode(value.replace(b"low", b"new"))
    assert received.described == {"pump-0": {"a": SensorSettings(unit="A")}}


def test_a_table_that_has_changed_is_not_sent_as_it_was():
    scores = replace(some_scores(1, 1), described={"pump-0": (table := {})})
    for high in (90, 95):
        table["a"] = SensorSettings(high=high)
        assert wire.decode(*wire.encode(scores)).described["pump-0"]["a"].high == high
