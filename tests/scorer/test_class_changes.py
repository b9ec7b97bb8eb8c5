"""A change of settings for a class reaches its assets at its place in the log, and those that come later."""

import pytest

from consumers.dead_letters import LetterSelection, resend
from consumers.scorer import saving
from consumers.scorer.class_changes import with_class_change
from stream_ad.broker.sending import class_change_messages
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.snapshots import ClassChange
from tests.scorer.rig import SECRET

HIGH = {"flow": {"high": 5}}


def report(rig, second, *assets, flow=9):
    for asset in assets:
        rig.row(asset, rig.clock_ms + 1000 * second, flow=flow)


def kept(*changes):
    result = []
    for pattern, settings in changes:
        latest = ClassChange(id="c", issued_ms=0, pattern=pattern, settings=settings, user="", reason="")
        result = with_class_change(result, latest)
    return [(change.pattern, change.settings) for change in result]


@pytest.mark.parametrize("leaving", ["crash", "stop"])
def test_each_asset_of_the_class_takes_it_once_also_one_that_reports_later(rig, leaving):
    early, late = [f"pump-{n}" for n in range(4)], [f"pump-{n}" for n in range(4, 8)]
    assert {rig.broker.partition_of(asset.encode()) for asset in early} == {0, 1}
    report(rig, 0, *early, "fan-1")
    change = rig.change_class("pump-*", sensors=HIGH)
    for second, assets in enumerate([early, late, early + late]):
        for repeat in range(4):
            report(rig, 1 + 4 * second + repeat, *assets, "fan-1")
        getattr(rig.start().catch_up(), leaving)()

    assert sorted(answer[:2] for answer in rig.answers(change)) == [(asset, "applied") for asset in early + late]
    assert [rig.events(asset, "limit") for asset in early + late] == [["raised"]] * 8
    assert rig.events("fan-1", "limit") == []
    rig.assert_as_one_scorer()


def test_changes_between_the_parts_of_a_snapshot_are_read_again_alike(rig, monkeypatch):
    monkeypatch.setattr(saving, "_FIRST_PART_ASSETS", 1)
    monkeypatch.setattr(saving, "_PART_BYTES", 1)
    pumps = [f"pump-{n}" for n in range(8)]
    report(rig, 0, *pumps)
    scorer, step = rig.start().catch_up(), 0
    monkeypatch.setattr(scorer.session, "_start_snapshot", lambda _: None)
    for owned in scorer.partitions.values():
        for messages in saving.save(owned, scorer.session._lanes, rig.broker):
            scorer.consumer.transact(messages, {owned.readings: owned.position})
            step += 1
            rig.change_class(["pump-*", "*-[1357]"][step % 2], limit_factor=step)
            report(rig, step, *pumps, f"pump-new-{step}")
            scorer.catch_up()
    scorer.crash()
    report(rig, 99, "pump-last-1", "pump-last-2")
    for pump in pumps:
        rig.command(pump, "comment")
    rig.start().catch_up()
    rig.assert_as_one_scorer()


def test_a_second_scorer_takes_the_changes_over_with_its_partition(rig):
    change = rig.change_class("pump-*", limit_factor=2)
    first = rig.start().catch_up()
    second = rig.start()
    report(rig, 0, *(f"pump-{n}" for n in range(4)))
    first.catch_up()
    second.catch_up()
    assert len(rig.answers(change)) == 4


def test_a_copy_does_not_undo_a_later_change_and_a_retired_asset_returns_to_its_class(rig):
    report(rig, 0, "pump-1")
    first = rig.change_class("pump-*", limit_factor=2, raise_after=5)
    rig.change_class("pump-*", limit_factor=3)
    rig.start().catch_up().stop()
    rig.broker.send(class_change_messages(first, rig.settings.scorer.command_secret, 2))
    rig.command("pump-1", "retire")
    report(rig, 1, "pump-1", "pump-2")
    rig.start().catch_up()
    assert [rig.commissioning(f"pump-{n}").settings for n in (1, 2)] == [{"limit_factor": 3, "raise_after": 5}] * 2


def test_a_faulty_change_is_a_dead_letter_and_is_not_kept(rig):
    rig.change_class("*", limit_facter=2)
    report(rig, 0, "pump-1")
    rig.start().catch_up()
    assert [(each.rule, "did you mean 'limit_factor'" in each.reason) for each in rig.dead_letters()] == [
        ("settings", True)
    ] * 2
    assert rig.journal() == []


def test_a_refused_change_is_sent_again_to_every_partition(rig):
    report(rig, 0, *(f"pump-{n}" for n in range(4)))
    change = rig.change_class("pump-*", limit_factor=2)
    rig.configure(scorer={})
    rig.start().catch_up().stop()
    rig.configure(scorer={"command_secret": SECRET})
    resend(rig.broker, LetterSelection(ids=[letter.id for letter in rig.dead_letters()]))
    rig.start().catch_up()
    assert len(rig.answers(change)) == 4


def test_an_asset_past_the_limit_is_refused_without_entries_in_the_journal(rig):
    rig.configure(limits={"assets": 1})
    report(rig, 0, "fan-1")
    scorer = rig.start().catch_up()
    rig.change_class("pump-*", limit_factor=2)
    report(rig, 1, "pump-1")
    scorer.catch_up()
    assert ([letter.rule for letter in rig.dead_letters()], rig.journal()) == (["limits.assets"], [])


def test_only_what_still_has_an_effect_is_kept():
    assert kept(*[("a*", {"limit_factor": n}) for n in range(1, 99)]) == [("a*", {"limit_factor": 98})]
    assert kept(("a*", {"sensors": HIGH, "seed": 1}), ("a*", {"sensors": {"flow": None}})) == [("a*", {"seed": 1})]
    assert kept(("a*", {"seed": 1}), ("b*", {"seed": 2}), ("*", {"seed": None})) == []
    taken_back_for_some = [("a*", {"seed": 1}), ("ab*", {"seed": None})]
    assert kept(*taken_back_for_some) == taken_back_for_some
    with pytest.raises(Unreadable, match="may have 200,000 bytes"):
        kept(*[(f"{n}*", {"off_when": "x" * 30_000}) for n in range(7)])
