"""Reviews travel with their rows, and every store gives them back."""

from dataclasses import replace

import numpy as np

from consumers.writer import Writer
from stream_ad.broker.memory import MemoryBroker
from stream_ad.messages import scores as wire
from stream_ad.results import HealthReview, Status
from stream_ad.settings import Settings
from stream_ad.storage.sqlite import SqliteStore
from stream_ad.storage.store import ChosenResults
from tests.health.reviews import DAY_MS, drift, reviews, sensor
from tests.servers import wait_for
from tests.storage.results import T0, scores
from tests.storage.services import publish, serving
from tests.storage.test_contract import store  # noqa: F401

HOSTILE = "a'b\" \\,=\n%41"


def test_a_store_gives_back_each_sensors_reviews_and_each_assets_latest(store, request):  # noqa: F811
    assert (store.health.latest(0), store.health.history(["pump"], 0, T0)) == ({}, {})
    if "core_3" in request.fixturenames:
        request.getfixturevalue("core_3").file_limit = 6
    heat = drift(10, 0.5)
    counter = sensor(-2.5, highest=None, lowest=None, counter=True, wanders=True)
    written = [
        *reviews("pump", T0, heat=heat, flow=drift(10)),
        *reviews("other", T0 - 5 * DAY_MS, heat=heat),
        HealthReview(HOSTILE, T0, 2**32 - 1, True, {HOSTILE: counter}),
        HealthReview("unfamiliar", T0, 1, False, {}),
    ]
    for _ in range(2):
        assert store.write(ChosenResults(reviews=written)) == []

    latest = store.health.latest(T0 - 4 * DAY_MS)
    assert latest == {"pump": (T0, heat[-1]), HOSTILE: (T0, 2.5), "unfamiliar": (T0, 0)}
    found = store.health.history(["pump", HOSTILE, "unfamiliar"], T0 - 8 * DAY_MS, T0)
    assert {asset: set(sensors) for asset, sensors in found.items()} == {"pump": {"heat", "flow"}, HOSTILE: {HOSTILE}}
    assert found["pump"]["heat"].deviation.tolist() == heat[-17:].tolist()
    assert found["pump"]["heat"].highest.tolist() == (60 + heat[-17:] + 10).tolist()
    only = [column[0] for column in found[HOSTILE][HOSTILE]]
    np.testing.assert_equal(only, [T0, 2.5, -2.5, 60, 1, np.nan, np.nan, True, True, True, 2**32 - 1])


def test_a_review_is_only_in_the_message_that_has_its_row():
    [review] = reviews("pump", T0 + 1000, heat=[1.5])
    batch = replace(scores([0, 1, 1, 2]), reviews=(review,))
    batch.status[2] = Status.late
    by_row = [[wire.decode(value).reviews for value in wire.encode(batch, np.array([row]))] for row in range(4)]
    assert by_row == [[()], [(review,)], [()], [()]]


def test_the_writer_stores_a_review():
    broker, sqlite = MemoryBroker(partitions=1), SqliteStore(":memory:")
    publish(broker, replace(scores([0, 1]), reviews=reviews("pump", T0 + 1000, heat=[1.5])))
    with serving(Writer(broker, sqlite, Settings())):
        wait_for(lambda: sqlite.health.latest(0))
    assert sqlite.health.history(["pump"], 0, T0 + 1000)["pump"]["heat"].deviation.tolist() == [1.5]
    sqlite.close()
