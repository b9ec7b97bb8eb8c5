"""Changes of settings as people type them, after a shell has had its way with the quotes."""

import math

import pytest

from stream_ad import StreamAdError
from stream_ad.live.assignments import parse_changes
from stream_ad.settings.changes import changed
from stream_ad.settings.monitor import MonitorSettings


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("limit_factor=1.5", {"limit_factor": 1.5}),
        ("monitor.limit_factor = 1.5", {"limit_factor": 1.5}),
        ("frozen=true", {"frozen": True}),
        ("warmup=60d", {"warmup": "60d"}),
        ('off_when="Motor Run" == 0', {"off_when": '"Motor Run" == 0'}),
        ('inputs=["wind", "ambient"]', {"inputs": ["wind", "ambient"]}),
        ("inputs=[wind,ambient]", {"inputs": ["wind", "ambient"]}),
        ("holidays=[2026-12-25]", {"holidays": ["2026-12-25"]}),
        ("sensors.oil_temp.high=90", {"sensors": {"oil_temp": {"high": 90}}}),
        ("sensors.oil_*.unit=°C", {"sensors": {"oil_*": {"unit": "°C"}}}),
        ("sensors.PLC1.Oil temp.valid=[-40,200]", {"sensors": {"PLC1.Oil temp": {"valid": [-40, 200]}}}),
        ('sensors."PLC1.oil".low=-5', {"sensors": {"PLC1.oil": {"low": -5}}}),
        ("sensors.oil={low=1, high=2}", {"sensors": {"oil": {"low": 1, "high": 2}}}),
    ],
)
def test_spellings(typed, meant):
    assert parse_changes([typed]) == meant


def test_infinity_does_not_travel_as_null():
    assert changed(MonitorSettings(), parse_changes(["hand_over_s=inf"])).hand_over_s == math.inf


def test_keys_and_whole_tables_can_be_unset():
    changes = parse_changes(["seed=1"], ["limit_factor", "sensors.oil", "sensors.flow.high", "t2.lags"])
    assert changes == {
        "seed": 1,
        "limit_factor": None,
        "sensors": {"oil": None, "flow": {"high": None}},
        "t2": {"lags": None},
    }


@pytest.mark.parametrize(
    ("assignments", "unset", "reason"),
    [
        ([], [], "say what to change"),
        (["limit_factor"], [], "KEY=VALUE"),
        (["limit_factor="], [], "KEY=VALUE"),
        (["limit_facter=2"], [], "did you mean 'limit_factor'"),
        (["limit_factor=1,5"], [], "limit_factor: Input should be a valid number"),
        (["limit_factor=nan"], [], "limit_factor: "),
        (["sensors.oil.low=9", "sensors.oil.high=1"], [], "low must be below high"),
        (["seed=1"], ["seed"], "seed is given twice"),
        (["sensors.oil.high=1"], ["sensors.oil"], "sensors.oil.high is given twice"),
        ([], ["sensors.oil.hihg"], "did you mean 'high'"),
        ([], ["limit_factor.x"], "limit_factor: "),
        (["learners=[t2]"], [], "only in the configuration"),
    ],
)
def test_refusals(assignments, unset, reason):
    with pytest.raises(StreamAdError, match=reason):
        parse_changes(assignments, unset)
