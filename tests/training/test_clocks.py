"""`train` on a history whose clock was set back."""

import numpy as np
import pandas as pd
import pytest

CUT, BACK = 1500, 240


@pytest.mark.parametrize("fault_from", [None, CUT - 150, CUT + 100])
def test_it_warns_learns_those_times_once_and_finds_a_fault_in_either_pass(trained, pump, fault_from):
    if fault_from:
        pump.iloc[fault_from : fault_from + 48, 0] += 40
    pump.index -= pd.to_timedelta((BACK * 60 + 30) * (np.arange(len(pump)) >= CUT), "min")
    pump.index.name = "time"
    card = trained(pump).card

    assert "pump: its clock was set back by 10 d" in trained.output
    unhealthy = [stretch for stretch in card.left_out if "unhealthy" in stretch.why]
    twice = [stretch for stretch in card.left_out if "came twice" in stretch.why]
    assert len(unhealthy) == bool(fault_from) and len(unhealthy) + len(twice) == len(card.left_out)
    assert all(stretch.why.startswith("looks unhealthy: flow was up to") for stretch in unhealthy)
    assert sum(stretch.rows for stretch in (*card.periods, *card.left_out)) == len(pump)
    if not fault_from:
        assert [stretch.rows for stretch in twice] == [BACK]
