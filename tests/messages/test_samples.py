"""Topics outlive releases, so these samples of each version must stay readable. Add files here; never change one."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from stream_ad.cases.book import CaseBook
from stream_ad.messages import alarms, cases, scores, snapshots
from stream_ad.messages.dead_letters import DeadLetter
from stream_ad.messages.heartbeats import Heartbeat
from stream_ad.messages.readings import Tick, decode
from stream_ad.monitoring.models.cards import ModelCard
from stream_ad.results import HealthReview, SensorHealth, Status
from tests.messages.test_readings import LIMITS, SECRET
from tests.messages.test_scores import OIL, some_scores


def sample(name):
    return (Path(__file__).with_name("samples") / name).read_bytes()


def test_command_and_tick():
    signed = decode(sample("v1-command.json"), LIMITS)
    signed.verify(SECRET)
    assert (signed.claimed().action, signed.claimed().duration_s) == ("shelve", 3600)
    assert decode(sample("v1-tick.json"), LIMITS) == Tick()


def test_changes_of_a_case():
    signed = decode(sample("v1-case-command.json"), LIMITS)
    signed.verify(SECRET)
    book = CaseBook([cases.decode(signed.command), cases.decode(sample("v1-case-change.json"))])
    opened, closed = (entry.case for entry in book.journal("C-7KQ2MX"))
    assert (signed.of_case, opened.owner, len(opened.assets)) == (True, "maintenance", 6)
    assert (closed.state, closed.work_order, closed.assets) == ("closed", "WO-20417", ["pump-7"])


def test_scores():
    np.testing.assert_equal(vars(scores.decode(sample("v1-scores.bin"))), vars(some_scores(2, 2)))


def test_scores_with_descriptions():
    sent = replace(some_scores(2, 2), described={"pump-1": {"a": OIL}})
    np.testing.assert_equal(vars(scores.decode(sample("v1-scores-described.bin"))), vars(sent))


def test_scores_with_a_review():
    counter = SensorHealth(0.75, 0.5, 12, 1, highest=None, lowest=None, wanders=True, counter=True)
    sensors = {"a": SensorHealth(2.5, -1.25, 60, 0.5, highest=64, lowest=52.5), "b": counter}
    sent = replace(some_scores(2, 2), reviews=(HealthReview("pump-1", 1772352000003, 482358942, True, sensors),))
    np.testing.assert_equal(vars(scores.decode(sample("v1-scores-reviewed.bin"))), vars(sent))


def test_late_scores():
    sent = replace(some_scores(2, 2), status=np.full(4, Status.late, np.uint8))
    np.testing.assert_equal(vars(scores.decode(sample("v1-scores-late.bin"))), vars(sent))


def test_transition():
    transition = alarms.decode(sample("v1-transition.json"))
    assert (transition.alarm.state, transition.alarm.explanation.sensors[0].actual) == ("shelved", 27.9)
    assert alarms.current_key(transition.alarm) == b'["pump-7","anomaly"]'


def test_transition_with_a_card():
    transition = alarms.decode(sample("v1-transition-with-card.json"))
    card = ModelCard.model_validate(transition.card)
    assert (transition.command.action, card.origin, card.own_settings().frozen) == ("deploy", "trained", False)
    assert all(period.rows for period in card.periods)
    assert card.sensors[0].step.size > 0


def test_heartbeat_and_dead_letter():
    assert Heartbeat.decode(sample("v1-heartbeat.json")).behind_s(1772352012000) == 10
    letter = DeadLetter.decode(sample("v1-dead-letter.json"))
    assert (letter.id, letter.value) == ("3:17", b"\xff\xfe{")


def test_snapshot():
    manifest = snapshots.Manifest.decode(sample("v1-manifest.json"))
    (part,) = manifest.parts
    assert snapshots.piece_keys(manifest.generation, 0, part) == [b"g/0/0"]
    assert snapshots.join_pieces(part, [sample("v1-piece.bin")]) == (["pump-7"], b"the Monitor's\nown bytes")


def test_a_piece_of_a_model():
    signed = decode(sample("v1-model-piece.json"), LIMITS)
    signed.verify(SECRET)
    assert (signed.claimed().action, signed.piece.index, signed.piece.data) == ("deploy", 1, b"own bytes\xff")


def test_a_manifest_with_a_change_for_a_class():
    manifest = snapshots.Manifest.decode(sample("v1-manifest-with-changes.json"))
    (change,) = manifest.class_changes
    assert (manifest.assets, manifest.handled_commands) == (["pump-7"], ["d1", "c2"])
    assert change.for_asset("pump-8").settings == {"limit_factor": 1.5}


def test_a_manifest_of_a_topic_that_was_created_again():
    manifest = snapshots.Manifest.decode(sample("v1-manifest-with-ids.json"))
    (recreation,) = manifest.recreations
    assert (list(manifest.topic_ids), manifest.former_readings) == (["readings"], 1)
    assert "reached the old topic after 2026-03-01T08:00:00Z may be lost" in recreation.sentence
