"""A model travels through the log in signed pieces, and takes effect at the last."""

from functools import cache

import pytest
from pydantic import SecretStr

from benchmarks.faults.verdict import values
from consumers.dead_letters import LetterSelection, resend
from consumers.scorer import saving
from consumers.scorer.transfers import PATIENCE_MS, ModelTransfers, TransferRefused
from producers.history.topic import TopicReader
from producers.simulator import Plant
from stream_ad import Command, Monitor, Settings, StreamAdError
from stream_ad.broker import Topic
from stream_ad.broker.sending import deployment_messages
from stream_ad.live.models import saved_model
from stream_ad.messages.commands import ModelPiece, SignedCommand, sign_in_pieces
from stream_ad.messages.snapshots import Manifest
from stream_ad.monitoring.models.deployments import plan_deployments
from stream_ad.monitoring.models.model_file import ModelFile
from stream_ad.settings.limits import LimitSettings
from stream_ad.time_span import TimeSpan
from tests.scorer.rig import FAULT, SECRET, WARMUP
from tests.servers import wait_for

PUMP = "pump-1"  # the plant's asset number 0
SMALL_MESSAGES = LimitSettings(message_bytes=8000)


@cache
def trained():
    monitor = Monitor(Settings(monitor={"warmup": WARMUP}))
    monitor.process(Plant(size=4, healthy_rows=None).readings(0, 2 * WARMUP))
    return ModelFile({asset: monitor.export_model(asset) for asset in monitor.assets})


def in_pieces(asset=PUMP, source=PUMP, secret=SECRET):
    """A deployment's command, and its messages."""
    (deployment,) = plan_deployments(trained(), Settings(), assets=[asset], source=source, user="ann", reason="new")
    messages = list(deployment_messages(deployment.command, deployment.model_bytes, SecretStr(secret), SMALL_MESSAGES))
    assert len(messages) > 3
    return deployment.command, messages


def events(rig, command):
    return [event for _, event, _ in rig.answers(command)]


def statuses(rig, asset=PUMP):
    return [status for (name, _), (status, *_) in rig.points() if name == asset]


def test_an_asset_is_watched_from_the_reading_after_the_last_piece(rig):
    command, pieces = in_pieces()
    for row, piece in enumerate(pieces):
        rig.feed(200 + row, 201 + row, [0, 1])
        rig.broker.send([piece])
    rig.feed(200 + len(pieces), FAULT + 40, [0, 1], faulty=[0])
    rig.start().catch_up()

    assert set(statuses(rig)[: len(pieces)]) == {"warming_up"}
    assert "warming_up" not in statuses(rig)[len(pieces) :]
    assert rig.events(PUMP) == ["applied", "raised"]
    assert rig.journal()[0].command == command
    assert rig.commissioning(PUMP).model == trained().models[PUMP].id


@pytest.mark.parametrize("leaving", ["crash", "stop"])
def test_a_scorer_that_leaves_in_the_middle_loses_no_piece(rig, leaving):
    rig.feed(0, 200)
    rig.start().catch_up().stop()
    command, pieces = in_pieces()
    for step, some in enumerate([pieces[:1], pieces[1:-1], pieces[-1:], []]):
        rig.broker.send(some)
        rig.feed(200 + 40 * step, 240 + 40 * step, faulty=[0])
        getattr(rig.start().catch_up(), leaving)()

    assert events(rig, command) == ["applied"]
    assert rig.events(PUMP) == ["applied", "raised"]
    rig.assert_as_one_scorer()


@pytest.mark.parametrize("parts_before_the_last_piece", [1, 2, 9])
def test_a_transfer_may_begin_and_end_between_the_parts_of_a_snapshot(rig, monkeypatch, parts_before_the_last_piece):
    monkeypatch.setattr(saving, "_FIRST_PART_ASSETS", 1)
    monkeypatch.setattr(saving, "_PART_BYTES", 1)
    rig.feed(0, 200, range(8))
    scorer = rig.start().catch_up()
    owned = scorer.partitions[rig.broker.partition_of(PUMP.encode())]
    assert sorted(owned.assets).index(PUMP) >= 2
    command, pieces = in_pieces()
    for parts, messages in enumerate(saving.save(owned, scorer.session._lanes, rig.broker), 1):
        scorer.consumer.transact(messages, {owned.readings: owned.position})
        rig.broker.send(pieces if parts >= parts_before_the_last_piece else pieces[:-1])
        scorer.catch_up()
    scorer.crash()
    rig.broker.send(pieces[-1:])
    rig.feed(200, FAULT + 40, range(8), faulty=[0])
    rig.tick(after_s=2 * PATIENCE_MS // 1000)
    rig.start().catch_up()

    assert events(rig, command) == ["applied"]
    rig.assert_as_one_scorer()


def test_copies_of_pieces_and_of_a_whole_deployment_change_nothing(rig):
    command, pieces = in_pieces()
    rig.broker.send([pieces[1], *pieces[:2], *pieces, *pieces])
    rig.start().catch_up().stop()
    rig.broker.send(pieces[:2])
    rig.tick(after_s=2 * PATIENCE_MS // 1000)
    scorer = rig.start().catch_up()

    assert events(rig, command) == ["applied"]
    assert not any(owned.transfers for owned in scorer.partitions.values())


def test_an_incomplete_transfer_expires_by_the_logs_clock_and_the_old_model_watches(rig):
    rig.feed(0, 200, [0])
    command, pieces = in_pieces()
    rig.broker.send(pieces[:2])
    rig.tick(after_s=PATIENCE_MS // 1000)
    rig.start().catch_up().stop()
    assert rig.answers(command) == []

    rig.tick(after_s=1)
    rig.broker.send(pieces[2:])
    rig.feed(200, FAULT + 40, [0], faulty=[0])
    rig.start().catch_up().stop()
    why = f"the model is incomplete: 2 of its {len(pieces)} pieces came, and then none for 1 min"
    assert rig.answers(command) == [(PUMP, "refused", why)]
    assert rig.events(PUMP) == ["refused", "raised"]
    assert len(values(rig.broker, Topic.manifests)) == 2
    rig.assert_as_one_scorer()


def test_a_model_that_is_too_large_is_refused_once_at_its_first_piece(rig):
    rig.configure(limits={"model_bytes": 1000})
    command, pieces = in_pieces()
    rig.broker.send(pieces[:1])
    scorer = rig.start().catch_up()
    ((_, event, note),) = rig.answers(command)
    assert (event, note.endswith("limits.model_bytes is 1,000")) == ("refused", True)

    scorer.stop()
    rig.broker.send(pieces[1:])
    scorer = rig.start().catch_up()
    assert len(rig.answers(command)) == 1
    assert not any(owned.transfers for owned in scorer.partitions.values())


def test_wrongly_signed_pieces_are_dead_letters_that_can_be_sent_again(rig):
    command, pieces = in_pieces(secret="another secret, of the console")
    rig.broker.send(pieces)
    scorer = rig.start().catch_up()
    letters = rig.dead_letters()
    assert [(letter.rule, letter.command_id) for letter in letters] == [("signature", command.id)] * len(pieces)
    assert not any(owned.transfers for owned in scorer.partitions.values())
    scorer.stop()

    rig.configure(scorer={"command_secret": "another secret, of the console"})
    assert "sent again" not in resend(rig.broker, LetterSelection())
    resend(rig.broker, LetterSelection(ids=[letter.id for letter in letters]))
    rig.start().catch_up()
    assert events(rig, command) == ["applied"]


@pytest.mark.parametrize("change", [{"data": b"other"}, {"index": 2}, {"count": 99}, {"size": 5}, None])
def test_the_signature_covers_all_of_a_piece(rig, change):
    command, pieces = in_pieces()
    signed = SignedCommand.decode(pieces[0].value)
    altered = signed.model_copy(update={"piece": change and signed.piece.model_copy(update=change)})
    rig.broker.send([pieces[0]._replace(value=altered.encode()), *pieces])
    rig.start().catch_up()

    assert [letter.rule for letter in rig.dead_letters()] == ["signature"]
    assert events(rig, command) == ["applied"]


def test_pieces_on_another_partition_are_forwarded(rig):
    command, pieces = in_pieces()
    other = 1 - rig.broker.partition_of(PUMP.encode())
    rig.broker.send([piece._replace(partition=other) for piece in pieces])
    rig.start().catch_up().catch_up()
    assert events(rig, command) == ["applied"]


def test_a_new_asset_gets_its_classes_changes_with_its_model_but_not_with_a_refusal(rig):
    rig.change_class("spare-*", no_data_s=900)
    _, pieces = in_pieces("spare-1")
    damaged = Command(asset="spare-2", action="deploy", model="0" * 64)
    rig.broker.send([*pieces, *deployment_messages(damaged, b"no model", SecretStr(SECRET), SMALL_MESSAGES)])
    scorer = rig.start().catch_up()

    assert rig.commissioning("spare-1").settings == {"no_data_s": 900}
    assert rig.commissioning("spare-1").model == trained().models[PUMP].id
    assert rig.events("spare-2") == ["refused"]
    assert list(scorer.session._monitor.assets) == ["spare-1"]


def test_an_export_is_read_from_a_snapshot_that_began_after_it(rig, monkeypatch):
    monkeypatch.setattr(saving, "_FIRST_PART_ASSETS", 1)
    rig.feed(0, 200, range(8))
    scorer = rig.start().catch_up()
    owned = scorer.partitions[rig.broker.partition_of(PUMP.encode())]
    with monkeypatch.context() as patch:
        patch.setattr(scorer.session, "_start_snapshot", lambda _: None)
        under_way = saving.save(owned, scorer.session._lanes, rig.broker)
        scorer.consumer.transact(next(under_way), {})
        rig.feed(200, 290, range(8))
        export = rig.command(PUMP, "export")
        scorer.catch_up()
        for messages in under_way:
            scorer.consumer.transact(messages, {})
    wait_for(lambda: scorer.catch_up() and owned.saved_ms)

    (manifest,) = map(Manifest.decode, values(rig.broker, Topic.manifests))
    assert manifest.handled_commands == [export.id]
    warnings = []
    exported = saved_model(rig.broker, manifest, PUMP, rig.settings, warnings.append)
    assert (exported.id, warnings) == (scorer.session._monitor.export_model(PUMP).id, [])
    saved_model(rig.broker, manifest, PUMP, Settings(), warnings.append)
    assert "other settings" in warnings[0]


def test_a_recording_of_the_topic_passes_over_the_pieces(rig, caplog):
    rig.broker.send(in_pieces()[1])
    rig.feed(0, 5, [0])
    with TopicReader(rig.broker, TimeSpan(0, 2**62), rig.settings.limits) as reader:
        assert [len(window.times_ms) for window in reader.poll()] == [5]
    assert not caplog.records


@pytest.mark.parametrize("message_bytes", [700, 701, 702, 703, 5000, 1_000_000])
def test_pieces_fit_their_messages(message_bytes):
    command = Command(asset="Kühler", action="deploy", model="0" * 64, reason='"ü"')
    model = bytes(range(256)) * (message_bytes // 100)
    encoded = [signed.encode() for signed in sign_in_pieces(command, model, SecretStr(SECRET), message_bytes)]
    assert max(map(len, encoded)) <= message_bytes
    assert b"".join(SignedCommand.decode(value).piece.data for value in encoded) == model
    with pytest.raises(StreamAdError, match="leaves no room"):
        next(sign_in_pieces(command, model, SecretStr(SECRET), 300))


def test_the_pieces_that_wait_are_bounded():
    def begin(transfers, size, data=b"x"):
        command = Command(asset=PUMP, action="deploy", model="0" * 64)
        transfers.add(command, ModelPiece(index=0, count=2, size=size, data=data), 0, LimitSettings(model_bytes=100))

    for size, room in [(100, 2), (2, 16)]:
        transfers = ModelTransfers()
        for _ in range(room):
            begin(transfers, size)
        with pytest.raises(TransferRefused, match="too many other models"):
            begin(transfers, size)
    transfers = ModelTransfers()
    with pytest.raises(TransferRefused, match="hold more than its 2 bytes"):
        begin(transfers, 2, b"xxx")
    assert not transfers
