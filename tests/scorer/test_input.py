"""Bad input has a rule, a count and a reason, and the stream goes on."""

import pytest
from pydantic import SecretStr

from consumers.dead_letters import LetterSelection, resend
from stream_ad import Command
from stream_ad.broker import Message, Topic
from stream_ad.broker.memory import MemoryBroker
from stream_ad.broker.sending import command_messages
from tests.scorer.rig import FAULT, metric


def times_of(rig, asset):
    return [time for (name, time), _ in rig.points() if name == asset]


def test_unreadable_messages_become_dead_letters_once(rig):
    bad = [None, b"\x00\xff", b'{"a":' * 5000, b" " * 1_000_001, b" " * 3_000_000]
    before = metric("dead_letters_total", rule="format")
    rig.row("pump", 1)
    rig.broker.send([Message(Topic.readings, b"pump", value) for value in bad])
    rig.row("pump", 2)
    rig.start().catch_up().crash()
    rig.start().catch_up()

    letters = rig.dead_letters()
    assert [letter.rule for letter in letters] == ["empty", "format", "format", *["limits.message_bytes"] * 2]
    assert [letter.value for letter in letters[:4]] == bad[:4]
    assert [letter.truncated for letter in letters] == [False] * 4 + [True]
    assert metric("dead_letters_total", rule="format") == before + 2
    assert times_of(rig, "pump") == [1, 2]


def test_awkward_names_pass_unchanged(rig):
    names = ["a b,c=d", "line\nbreak\x00", 'q"\\', "<b>泵</b>", "=1+1", "🙂" * 200]
    for name in names:
        rig.row(name, 1, **{name: 1, "time": 2})
    rig.start().catch_up().stop()
    for name in names:
        rig.row(name, 1, **{name: 1, "time": 2})
    rig.start().catch_up()
    assert sorted(name for (name, _), _ in rig.points()) == sorted(names)


def test_a_flood_of_names_spares_known_assets_and_can_be_sent_again(rig):
    rig.configure(limits={"assets": 3})
    rig.row("pump", 1)
    scorer = rig.start().catch_up()
    for number in range(500):
        rig.row(f"flood-{number}", 1)
    rig.row("pump", 2)
    scorer.catch_up().save()

    assert times_of(rig, "pump") == [1, 2]
    assert [letter.rule for letter in rig.dead_letters()] == ["limits.assets"] * 498
    assert sum(len(owned.assets) for owned in scorer.partitions.values()) == 3

    assert resend(rig.broker, LetterSelection(asset="flood-400")) == {"sent again": 1}
    scorer.catch_up().stop()  # and refused again
    rig.configure()
    assert resend(rig.broker, LetterSelection(asset="flood-400")) == {
        "sent again": 1,
        "skipped: the same as another": 1,
    }
    rig.start().catch_up()
    assert times_of(rig, "flood-400") == [1]


def test_an_asset_on_two_partitions_is_reported_and_keeps_one_state(rig, caplog):
    before, scorers = metric("forwarded_total"), [rig.start(), rig.start()]
    for time in range(4):
        rig.row("pump", time, partition=time % 2)
        for scorer in scorers * 2:
            scorer.catch_up()

    assert times_of(rig, "pump") == [0, 1, 2, 3]
    assert sum("pump" in owned.assets for scorer in scorers for owned in scorer.partitions.values()) == 1
    assert "WRONG PARTITION" in caplog.text
    assert metric("forwarded_total") == before + 2


@pytest.mark.parametrize("secret", [None, "the scorer's own secret"])
def test_a_command_without_the_right_signature_changes_nothing(rig, secret):
    rig.configure(scorer={"command_secret": secret})
    rig.row("pump", 1)
    command = Command(asset="pump", action="take_out_of_service")
    rig.broker.send(command_messages([command], SecretStr("a guess at the secret")))
    rig.start().catch_up()

    assert rig.journal() == []
    assert [(letter.rule, letter.command_id) for letter in rig.dead_letters()] == [("signature", command.id)]
    assert list(resend(rig.broker, LetterSelection())) == ["skipped: a command, which is sent again only by its ID"]


def test_a_copy_of_a_command_changes_nothing_even_after_a_restart(rig):
    rig.feed(0, FAULT + 60, [0], faulty=[0])
    shelve = rig.command("pump-1", "shelve", duration_s=600)
    rig.command("pump-1", "unshelve")
    rig.start().catch_up().stop()
    before = rig.journal()
    rig.broker.send(command_messages([shelve], rig.settings.scorer.command_secret))
    rig.start().catch_up()
    assert rig.journal() == before
    assert before[-1].alarm.state == "unacknowledged"


def test_two_assets_on_one_partition_may_have_clocks_ten_minutes_apart(rig):
    rig.broker = MemoryBroker(partitions=1)
    for second in range(20):
        rig.row("ahead", rig.clock_ms + second * 1000)
        rig.row("lagging", rig.clock_ms + second * 1000 - 600_000)
    rig.start().catch_up()
    assert len(times_of(rig, "ahead")) == len(times_of(rig, "lagging")) == 20


def test_rows_dated_2099_and_1740_are_set_aside_and_the_clock_does_not_jump(rig):
    for time in (1000, "2099-01-01T00:00:00Z", "1740-01-01T00:00:00Z", 2000, 1500):
        rig.row("pump", time)
    late = metric("rows_total", status="late")
    rig.start().catch_up()

    assert times_of(rig, "pump") == [1000, 2000]
    assert [(each.asset, each.rule) for each in rig.dead_letters()] == [
        ("pump", "limits.future_s"),
        ("pump", "far_past"),
    ]
    assert metric("rows_total", status="late") == late + 1


def test_ten_rows_a_second_with_whole_second_stamps_are_counted_and_reported(rig, caplog):
    before = metric("rows_total", status="duplicate")
    for tenth in range(30):
        rig.row("fan", tenth // 10 * 1000, speed=tenth)
    rig.start().catch_up()

    assert times_of(rig, "fan") == [0, 1000, 2000]
    assert metric("rows_total", status="duplicate") == before + 27
    assert "are the stamps too coarse? (27; the last: 'fan' at 1970-01-01T00:00:02.000Z)" in caplog.text
