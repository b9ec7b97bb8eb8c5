from contextlib import suppress
from dataclasses import fields

import numpy as np
import pytest

from stream_ad.messages import scores as wire
from stream_ad.messages.envelope import Unreadable
from stream_ad.results import Scores, Status


def some_scores(assets, rows_each, name="pump"):
    rows = assets * rows_each
    numbers = np.arange(rows * 3, dtype=np.float32).reshape(rows, 3)
    return Scores(
        assets=[f"{name}-{n}" for n in range(assets)],
        sensors=[("a", "b", "c\n" if n % 2 else "é") for n in range(assets)],
        learner_names=("t2", "vmf"),
        owner=np.repeat(np.arange(assets), rows_each),
        source=np.arange(rows),
        times_ms=np.arange(rows) + 1772352000000,
        status=np.full(rows, Status.watching, np.uint8),
        progress=np.ones(rows, np.float32),
        mode=(np.arange(rows) % 3).astype(np.int8),
        learners=numbers[:, :2] / 4,
        score=np.where(np.arange(rows) % 2, np.nan, 0.5).astype(np.float32),
        alarm=np.arange(rows) % 2 == 0,
        change=np.arange(rows) % 3 == 0,
        shares=numbers / 8,
        ranking=np.tile(np.array([2, 0, -1], np.int16), (rows, 1)),
        actual=numbers.astype(np.float64) + 0.1,
        expected=numbers.astype(np.float64) + 0.2,
    )


@pytest.mark.parametrize(("assets", "rows_each", "name"), [(3, 2, "pump"), (1, 30_000, "pump"), (9000, 1, "p" * 190)])
def test_scores_survive_and_stay_under_the_size_limit(assets, rows_each, name):
    sent = some_scores(assets, rows_each, name)
    values = list(wire.encode(sent))
    parts = [wire.decode(value) for value in values]

    assert max(map(len, values)) <= wire.MESSAGE_BYTES
    assert [part.assets[owner] for part in parts for owner in part.owner] == [sent.assets[n] for n in sent.owner]
    assert [names for part in parts for names in part.responsible()] == sent.responsible()
    for field in fields(Scores)[5:-1]:
        received = np.concatenate([getattr(part, field.name) for part in parts])
        np.testing.assert_array_equal(received, getattr(sent, field.name), strict=True)


def test_rows_that_were_set_aside_do_not_travel():
    scores = some_scores(2, 2)
    scores.status[:3] = Status.late, Status.far_future, Status.duplicate
    (received,) = map(wire.decode, wire.encode(scores))
    assert (received.assets, received.times_ms.tolist()) == (["pump-1"], [scores.times_ms[3]])
    assert list(wire.encode(scores, np.arange(3))) == []


def test_a_damaged_message_is_refused_or_at_least_safe_to_use():
    (value,) = wire.encode(some_scores(2, 2))
    for at in range(len(value)):
        with pytest.raises(Unreadable):
            wire.decode(value[:at])
        with suppress(Unreadable):
            wire.decode(value[:at] + b"9" + value[at + 1 :]).responsible()
