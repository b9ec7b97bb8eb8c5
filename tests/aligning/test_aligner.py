from math import isnan, nan

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_ad.aligning import aligner as module
from stream_ad.aligning import asset_buffer
from stream_ad.aligning.aligner import Aligner
from stream_ad.settings.aligner import AlignerSettings
from stream_ad.settings.limits import LimitSettings


def make(limits=None, default_asset=None, **table):
    return Aligner(AlignerSettings(**table), LimitSettings(**limits or {}), default_asset)


def add(aligner, *values, **options):
    """Each value is (tag, time in ms, value)."""
    tags, times, numbers = zip(*values, strict=True)
    aligner.add(tags, range(len(tags)), times, numbers, **options)


def table(windows):
    """[(asset, time, {sensor: value})], without the missing values."""
    return [
        (w.assets[0], time, {s: v for s, v in zip(w.sensors[0], row, strict=True) if not isnan(v)})
        for w in windows
        for time, row in zip(w.times_ms.tolist(), w.values.reshape(len(w.times_ms), -1).tolist(), strict=True)
    ]


def test_a_row_holds_last_values_and_never_later_ones():
    aligner = make()
    add(aligner, ("p.a", 1000, 1), ("p.b", 1001, 10), ("p.a", 2500, 2), ("p.a", 2600, 3), ("p.b", 9000, 20))
    assert table(aligner.rows()) == [
        ("p", 1000, {"a": 1}),
        ("p", 2000, {"a": 1, "b": 10}),
        ("p", 3000, {"a": 3, "b": 10}),
    ]
    assert table(aligner.finish()) == [("p", 9000, {"a": 3, "b": 20})]


def test_a_bad_value_that_repeats_the_last_good_one_is_missing():
    aligner = make()
    add(aligner, ("p.a", 0, 7), ("p.a", 1000, 7), ("p.b", 2000, 1), ("p.a", 3000, 7), good=[True, False, True, True])
    assert [row.get("a") for _, _, row in table(aligner.finish())] == [7, None, None, 7]


@pytest.mark.parametrize(
    ("rules", "share"), [([], 301 / 3600), ([{"tag": "*.lab", "max_age_s": 4000}, {"tag": "*"}], 1)]
)
def test_an_hourly_tag_holds_up_no_row_and_stands_for_its_maximum_age(rules, share):
    aligner = make(rules=rules)
    add(aligner, ("p.lab", 0, 5), ("p.lab", 3_600_000, 6), *(("p.flow", s * 1000, s) for s in range(7200)))
    rows = table(aligner.finish())
    assert len(rows) == 7200
    assert np.mean(["lab" in row for _, _, row in rows]) == pytest.approx(share)


def test_the_clock_closes_the_last_row_of_a_source_that_stopped_whatever_its_own_clock_says():
    aligner = make(period_s=10)
    add(aligner, ("p.a", 14_000, 1), clock_ms=900_000)
    assert table(aligner.rows(908_000)) == []
    assert table(aligner.rows(908_001)) == [("p", 20_000, {"a": 1})]
    assert table(aligner.rows(999_000)) == []


def test_a_row_waits_for_late_tags_and_still_later_ones_serve_the_next_row():
    aligner = make()
    add(aligner, ("p.a", 1000, 1), ("p.a", 3000, 2))
    assert table(aligner.rows()) == []
    add(aligner, ("p.b", 900, 10), ("p.a", 3001, 3))
    assert table(aligner.rows()) == [("p", 1000, {"a": 1, "b": 10})]
    add(aligner, ("p.b", 950, 11), ("p.b", 100, 99))
    assert table(aligner.rows()) == []
    add(aligner, ("p.b", 200, 99))
    assert table(aligner.finish()) == [("p", 3000, {"a": 2, "b": 11}), ("p", 4000, {"a": 3, "b": 11})]
    assert list(aligner.left_out.values()) == [3]


def test_a_value_from_2099_does_not_move_the_assets_clock():
    aligner = make()
    add(aligner, ("p.a", 4_070_908_800_000, 1), clock_ms=0)
    add(aligner, ("p.a", 1000, 2), clock_ms=0)
    assert table(aligner.rows(5000)) == [("p", 1000, {"a": 2})]
    assert "limits.future_s" in next(iter(aligner.left_out))


@pytest.mark.parametrize(
    ("tag", "rule", "default_asset", "place"),
    [
        ("Channel.Pump7.Flow", None, None, ("Channel.Pump7", "Flow")),
        ("site/hall/pm2.5", None, None, ("site/hall", "pm2.5")),
        (("pump", "m3/h"), None, None, ("pump", "m3/h")),
        ("a.b", None, "file", ("file", "a.b")),
        ("[edge]P7_Flow.PV", {"tag": "[*]{asset}_{sensor}.pv"}, "file", ("P7", "Flow")),
        ("FT101", {"tag": "{kind}T{n}", "asset": "loop-{n}", "sensor": "{kind}"}, None, ("loop-101", "F")),
        ("FT101", {"tag": "FT1*", "asset": "pump-7"}, None, ("pump-7", "FT101")),
        (("a/b", "c"), {"tag": "a/{asset}/*"}, None, ("b", "c")),
    ],
)
def test_tags_find_their_asset_and_sensor(tag, rule, default_asset, place):
    aligner = make(default_asset=default_asset, rules=[rule] if rule else [])
    add(aligner, (tag, 0, 1))
    assert table(aligner.finish()) == [(place[0], 0, {place[1]: 1})]


@pytest.mark.parametrize(
    ("tag", "options", "reason"),
    [
        ("flow", {}, "aligner.rules"),
        ("q.a", {"rules": [{"tag": "p.*"}]}, "aligner.rules"),
        ("q.a", {"limits": {"assets": 1}}, "limits.assets"),
        ("p.b", {"limits": {"sensors": 1}}, "limits.sensors"),
        ("p." + "x" * 201, {}, "limits.name_length"),
        ("p." + "x" * 5000, {}, "limits.name_length"),
    ],
)
def test_tags_that_cannot_be_placed_are_counted_with_the_setting_to_change(tag, options, reason):
    aligner = make(**options)
    add(aligner, ("p.a", 0, 1), (tag, 0, 2), (tag, 1, 2))
    assert table(aligner.finish()) == [("p", 0, {"a": 1})]
    [(text, count)] = aligner.left_out.items()
    assert reason in text and count == 2 and aligner.examples[text] == tag[:200]


def test_a_rule_cannot_use_text_that_it_did_not_keep():
    with pytest.raises(ValueError, match=r"\{line\} does not appear"):
        make(rules=[{"tag": "{asset}.*", "asset": "{line}"}])


def test_windows_and_waiting_values_are_bounded(monkeypatch):
    monkeypatch.setattr(asset_buffer, "WINDOW_CELLS", 10)
    monkeypatch.setattr(module, "WAITING_VALUES", 20)
    aligner = make(wait_s=1000)
    add(aligner, ("p.b", 0, 5), *(("p.a", n * 1000, n) for n in range(23)))
    windows = list(aligner.rows())
    assert [len(window.times_ms) for window in windows] == [5, 5, 5, 5, 3]
    assert table(windows) == [("p", n * 1000, {"a": n, "b": 5}) for n in range(23)]


VALUES = st.tuples(st.sampled_from(["p.a", "p.b", "q.a"]), st.integers(-5000, 20_000), st.sampled_from([1, 2, 3, nan]))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(VALUES, min_size=1, max_size=40), st.integers(1, 40), st.sampled_from([0, 2]))
def test_any_batching_agrees_with_the_definition(values, batch, wait_s):
    values.sort(key=lambda value: value[1])
    expected = []
    for asset, time in sorted({(tag[0], -(-time // 1000) * 1000) for tag, time, _ in values}):
        last = {tag[2]: (t, v) for tag, t, v in values if tag[0] == asset and t <= time}
        expected.append((asset, time, {s: v for s, (t, v) in last.items() if time - t <= 3000 and not isnan(v)}))

    aligner, rows = make(max_age_s=3, wait_s=wait_s), []
    for start in range(0, len(values), batch):
        add(aligner, *values[start : start + batch])
        rows += table(aligner.rows())
    assert sorted(rows + table(aligner.finish()), key=lambda row: row[0]) == expected
    assert not aligner.left_out
