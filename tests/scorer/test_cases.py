"""Changes of cases pass through a scorer, which checks their signatures and keeps nothing of them."""

import time

from pydantic import SecretStr

from stream_ad.broker import Topic
from stream_ad.broker.sending import case_messages
from stream_ad.cases.records import CaseAlarm, CaseChange
from stream_ad.live.cases import read_cases
from tests.scorer.rig import Rig

ALARM = CaseAlarm(asset="pump-1", alarm_id="anomaly-1-1")
OPENING = CaseChange(case_id="C-1", time_ms=1000, opens=True, title="Low flow", added=(ALARM,), user="ana")


def send(rig, *changes, secret=None):
    rig.broker.send(case_messages(changes, secret or rig.settings.scorer.command_secret))


def cases_of(rig):
    return read_cases(rig.broker, time.monotonic() + 60)


def test_each_change_is_entered_once_across_a_crash_and_is_no_alarm():
    rig = Rig()
    send(rig, OPENING)
    rig.start().catch_up().crash()
    send(rig, CaseChange(case_id="C-1", time_ms=2000, state="closed", finding="Blocked valve"))
    rig.start().catch_up()

    case = cases_of(rig).case_of("pump-1", "anomaly-1-1")
    assert (case.title, case.finding, case.opened_by, case.closed_ms) == ("Low flow", "Blocked valve", "ana", 2000)
    assert sum(rig.broker.ends(Topic.cases).values()) == 2
    assert rig.journal() == rig.dead_letters() == []


def test_a_change_with_another_signature_is_a_dead_letter():
    rig = Rig()
    send(rig, OPENING, secret=SecretStr("not the scorer's secret"))
    rig.start().catch_up()

    (letter,) = rig.dead_letters()
    assert (letter.rule, letter.command_id) == ("signature", OPENING.id)
    assert cases_of(rig).cases() == []
