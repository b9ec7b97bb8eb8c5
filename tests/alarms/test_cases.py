"""A case is a function of its changes, in whatever order they are read."""

from itertools import permutations

from stream_ad.alarms.records import Alarm
from stream_ad.cases.book import CaseBook
from stream_ad.cases.records import CaseAlarm, CaseChange

PUMP, FAN = (CaseAlarm(asset=asset, alarm_id="anomaly-1-1") for asset in ("pump", "fan"))


def change(time_ms, case_id="C-1", **fields):
    return CaseChange(case_id=case_id, time_ms=time_ms, **fields)


def opening(time_ms, case_id="C-1", alarms=(PUMP, FAN)):
    return change(time_ms, case_id, opens=True, title="Low flow", added=alarms)


def test_any_order_and_any_repeat_give_the_same_case_and_edits_of_other_fields_stand():
    changes = [
        opening(10),
        change(20, owner="ana", work_order="1"),
        change(20, finding="Blocked", removed=[FAN.key]),
        change(30, work_order=""),
    ]
    for order in permutations(changes):
        book = CaseBook()
        for each in (*order, order[0]):
            book.see([each])
        (case,) = book.cases()
        assert (case.owner, case.finding, case.work_order, case.alarms) == ("ana", "Blocked", "", (PUMP,))
        assert (len(book.entries()), book.case_of(*FAN.key), book.case_of(*PUMP.key)) == (4, None, case)


def test_the_cases_that_were_open_at_a_time_are_given_as_they_stood_then():
    book = CaseBook([opening(10), change(20, state="closed"), change(25, owner="ana"), change(30, state="waiting")])
    states = {time_ms: [(case.state, case.owner) for case in book.open_at(time_ms)] for time_ms in (9, 10, 20, 29, 30)}
    assert states == {9: [], 10: [("open", "")], 20: [], 29: [], 30: [("waiting", "ana")]}
    assert [book.cases_at(time_ms)[0].closed_ms for time_ms in (19, 29, 30)] == [None, 20, None]


def test_two_who_each_remove_one_of_the_last_two_alarms_leave_one():
    book = CaseBook([opening(10), change(20, removed=[PUMP.key]), change(21, removed=[FAN.key])])
    assert book.case("C-1").alarms == (FAN,)
    assert [entry.removed for entry in book.journal("C-1")] == [(), (PUMP,), ()]


def test_an_open_case_has_a_fault_before_a_closed_one_and_keeps_it_through_a_hand_over():
    book = CaseBook([opening(10), opening(11, "C-2"), change(20, "C-2", state="closed")])
    lasting = Alarm(asset="pump", kind="drifted_baseline", id="drift-5-9", handed_over_from=PUMP.alarm_id)
    assert book.case_of_alarm(lasting).id == "C-1"
    book.forget("C-1")
    assert book.case_of_alarm(lasting).id == "C-2"
