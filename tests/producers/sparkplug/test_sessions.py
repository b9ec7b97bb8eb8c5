"""Timelines of one edge node: its silence, deaths, gaps and stored values."""

from threading import Event

import pytest
from paho.mqtt.client import topic_matches_sub

from producers.sparkplug import device, host, node
from stream_ad.settings.aligner import AlignerSettings
from tests.producers.sparkplug.messages import PUMP, Listener, T, bd_seq, metric, payload

COMMANDS = "spBv1.0/plant/NCMD/edge"


def subscribed_to(*filters):
    return Listener(is_subscribed=lambda topic: any(topic_matches_sub(each, topic) for each in filters))


def test_a_silent_device_is_repeated_by_its_nodes_clock():
    heard = Listener().born().wait(35)
    assert heard.series("level") == [(0, 50), (10, 50), (20, 50), (30, 50)]
    assert heard.requests == []


def test_nothing_is_repeated_once_the_copying_of_messages_seems_to_have_stopped(caplog):
    heard = Listener(longest_silence_s=25).born().wait(60)
    assert heard.series("level") == [(0, 50), (10, 50), (20, 50)]
    assert "a death might not come either" in caplog.text
    assert heard.flow(2, 60, 2).wait(15).series("level")[3:] == [(60, 50), (70, 50)]


def test_beside_changing_values_an_unchanged_one_is_repeated_in_their_rows_and_before_it_is_too_old():
    heard = Listener(aligner=AlignerSettings(max_age_s=6)).born()
    for second in range(1, 8):
        heard.wait(1).flow(1 + second, second + 0.25, second)
    assert heard.series("level") == [(0, 50), (3.25, 50), (6.25, 50)]


def test_a_device_that_reports_as_often_as_values_are_repeated_gets_no_rows_between():
    heard = Listener().born().wait(10.5).flow(2, 10, 2).wait(10.5).flow(3, 20, 3)
    assert heard.series("flow") == [(0, 1), (10, 2), (20, 3)]


def test_a_change_is_not_dated_before_a_repeat_that_overtook_it():
    assert Listener().born().wait(13).flow(2, 9, 2).series("flow") == [(0, 1), (10, 1), (10, 2)]


def test_a_wrong_clock_of_one_metric_does_not_lose_its_changes():
    heard = Listener().born()
    for seq, stamp in enumerate([-3600, 10**8, 4], start=2):
        heard.hear("DDATA", payload(seq, seq, metric("flow", seq, at=stamp)))
    assert heard.series("flow") == [(0, 1), (2, 2), (3, 3), (4, 4)]


def test_gathered_samples_keep_their_times_and_later_repeats_wait_for_them():
    heard = Listener().born()
    for seq, end in [(2, 30), (3, 60)]:
        heard.wait(30).hear("DDATA", payload(seq, end, *(metric("flow", at, at) for at in (end - 25, end - 5, end))))
    assert heard.series("flow", past=True) == [(5, 5)]
    assert heard.series("flow")[3:] == [(25, 25), (30, 30), (35, 35), (55, 55), (60, 60)]


def test_a_clock_that_is_set_back_is_followed_by_the_repeats():
    heard = Listener().born().wait(1).flow(2, -3600, 2).wait(13)
    assert heard.series("level") == [(0, 50), (-3600, 50), (-3590, 50)]


def test_with_arrival_times_stored_values_keep_their_age():
    heard = Listener(aligner=AlignerSettings(use_arrival_time=True))
    heard.hear("DBIRTH", payload(1, 3600, metric("flow", 1, at=3600)), clock_ms=T)
    heard.hear("DDATA", payload(2, 3601, metric("flow", 9, at=3540, is_historical=True)), clock_ms=T + 1000)
    assert heard.series("flow") == [(0, 1)]
    assert heard.series("flow", past=True) == [(-60, 9)]


@pytest.mark.parametrize(
    ("stamp", "died"), [(None, 5), (-1, 5), (4, 4), (3600, 5)], ids=["undated", "will", "farewell", "of a former clock"]
)
def test_a_nodes_death_ends_the_values_of_all_its_devices_and_nothing_follows(stamp, died):
    heard = Listener().born().hear("DBIRTH", payload(2, 0, metric("rpm", 900)), device="fan").wait(5)
    heard.hear("NDEATH", payload(None, stamp, bd_seq(7))).wait(60)
    assert heard.series("flow") == [(0, 1), (died, None)]
    assert heard.series("rpm", "plant/edge/fan") == [(0, 900), (died, None)]
    assert heard.requests == []


def test_a_devices_death_leaves_the_others_and_its_last_values_their_row():
    heard = Listener().born().hear("DBIRTH", payload(2, 0, metric("rpm", 900)), device="fan").flow(3, 0.2, 2)
    heard.hear("DDEATH", payload(4, 0.3)).wait(15)
    assert heard.series("flow") == [(0, 1), (0.2, 2), (1.001, None)]
    assert heard.series("rpm", "plant/edge/fan") == [(0, 900), (10, 900)]


def test_the_death_of_a_former_connection_is_passed_over():
    heard = Listener().born().hear("NDEATH", payload(None, None, bd_seq(6))).wait(1).flow(2, 1, 2).wait(13)
    assert heard.series("flow") == [(0, 1), (1, 2), (11, 2)]
    assert heard.requests == []


def test_a_node_that_misnumbers_its_death_is_not_kept_alive():
    heard = Listener().born().hear("NDEATH", payload(None, None, bd_seq(6))).wait(60)
    assert heard.series("flow") == [(0, 1)]
    assert heard.requests == [(10, COMMANDS)]


def test_numbers_wrap_and_messages_are_put_in_order_and_read_once():
    heard = Listener().hear("NBIRTH", payload(253, 0)).hear("DBIRTH", payload(254, 0, metric("flow", 0, alias=1)))
    heard.flow(0, 2, 2).flow(0, 2, 2).wait(1).flow(255, 1, 1).flow(255, 1, 1).flow(1, 3, 3).wait(5)
    assert heard.series("flow") == [(0, 0), (1, 1), (2, 2), (3, 3)]
    assert (heard.requests, heard.dropped) == ([], "")


def test_a_birth_that_overtook_its_nodes_waits_for_it():
    heard = Listener().born().hear("DBIRTH", payload(1, 5.1, metric("flow", 2))).hear("NBIRTH", payload(0, 5)).wait(14)
    assert heard.series("flow") == [(0, 1), (5.1, 2), (15.1, 2)]
    assert heard.requests == []


def test_after_a_gap_a_rebirth_is_requested_and_what_may_have_changed_is_not_repeated():
    heard = Listener().born().flow(4, 1, 2).wait(15)
    assert heard.requests == [(2, COMMANDS)]
    assert heard.series("flow") == [(0, 1), (1, 2), (11, 2)]
    assert heard.series("level") == [(0, 50)]
    assert heard.warnings.dropped_counts() == {node.LOST_MESSAGES: 2}


def test_a_message_that_comes_after_it_was_given_up_does_not_replace_the_present():
    heard = Listener().born().flow(3, 4, 3).wait(3).flow(2, 2, 2).flow(4, 5, 4)
    assert heard.series("flow") == [(0, 1), (4, 3), (5, 4)]
    assert heard.series("flow", past=True) == [(2, 2)]


def test_a_node_that_never_counts_loses_nothing():
    heard = Listener().born()
    for second in range(1, 6):
        heard.wait(1).flow(0, second, second)
    assert heard.wait(3).series("flow")[1:] == [(second, second) for second in range(1, 6)]


def test_an_unknown_alias_brings_a_request():
    heard = Listener().born().hear("DDATA", payload(2, 1, metric(value=1, alias=9))).wait(1)
    assert heard.requests == [(0.5, COMMANDS)]


def test_requests_grow_rarer_while_data_comes_without_a_birth_and_end_with_one():
    heard = Listener()
    for second in range(40):
        heard.flow(second, second, 1).wait(1)
    assert [second for second, _ in heard.born().wait(100).requests] == [0.5, 5.5, 15.5, 35.5]


def test_where_it_may_not_ask_it_says_so(caplog):
    Listener(publish=None).flow(5, 0, 1).wait(1)
    assert "none is requested without rebirth=true" in caplog.text


@pytest.mark.parametrize(("seq", "flows"), [(2, [(0, 1), (30, 2)]), (9, [(0, 1)])], ids=["nothing missed", "missed"])
def test_after_our_reconnection_nothing_is_trusted_unless_the_numbers_go_on(seq, flows):
    heard = Listener().born()
    heard.reader.note_reconnection()
    heard.wait(30).flow(seq, 30, 2).wait(3)
    assert heard.series("flow") == flows
    assert heard.requests[0] == (0.5, COMMANDS)


def test_a_subscription_to_one_device_sees_no_gaps():
    heard = subscribed_to("spBv1.0/plant/+/edge/pump", "spBv1.0/plant/+/edge").born().flow(9, 1, 2).wait(13)
    assert heard.series("flow") == [(0, 1), (1, 2), (11, 2)]
    assert (heard.requests, heard.dropped) == ([], "")


def test_a_subscription_without_deaths_repeats_nothing_in_silence(caplog):
    heard = subscribed_to("spBv1.0/plant/+/edge/pump").hear("DBIRTH", payload(1, 0, metric("flow", 1))).wait(30)
    assert heard.series("flow") == [(0, 1)]
    assert "leave out Sparkplug births or deaths" in caplog.text


def test_stored_values_change_neither_the_present_nor_the_nodes_clock():
    heard = Listener().born().hear("DDATA", payload(2, -60, metric("flow", 9, is_historical=True))).wait(13)
    assert heard.series("flow") == [(0, 1), (10, 1)]
    assert heard.series("flow", past=True) == [(-60, 9)]


def test_a_stored_value_from_the_future_gives_no_row_that_would_make_the_live_ones_late():
    heard = Listener().born().hear("DDATA", payload(2, 1, metric("flow", 9, at=86_400, is_historical=True)))
    heard.hear("DDATA", payload(3, 3600, metric("flow", 8, at=3590, is_historical=True)))  # as in a backlog
    assert heard.series("flow", past=True) == [(3590, 8)]
    assert heard.warnings.dropped_counts() == {device.FUTURE: 1}


def test_a_receipt_waits_for_the_messages_before_it_but_not_for_later_ones():
    first, second = Event(), Event()
    heard = Listener().born().flow(3, 1, 3)
    assert heard.reader.due_receipts(first) == []
    heard.wait(1).flow(5, 2, 5)
    assert heard.reader.due_receipts(second) == []
    assert heard.flow(2, 0.5, 2).reader.due_receipts(None) == [first]
    assert heard.wait(3).reader.due_receipts(None) == [second]


def test_a_retained_birth_names_aliases_but_does_not_show_life():
    heard = Listener().hear("DBIRTH", payload(1, -500, metric("flow", 1, alias=1)), is_retained=True).wait(30)
    assert heard.flow(77, 0, 2).series("flow") == [(0, 2)]
    assert heard.series("flow", past=True) == [(-500, 1)]
    assert heard.requests == [(0.5, COMMANDS)]


def test_the_node_that_has_been_silent_for_longest_is_forgotten_first(monkeypatch, caplog):
    monkeypatch.setattr(host, "REMEMBERED_BYTES", 1.5 * node.NODE_BYTES)
    heard = Listener().hear("NBIRTH", payload(0, 0, metric("volts", 24)), node="old").born().wait(13)
    assert heard.series("volts", "plant/old") == [(0, 24)]
    assert heard.series("flow", PUMP) == [(0, 1), (10, 1)]
    assert "forgot Sparkplug nodes" in caplog.text
