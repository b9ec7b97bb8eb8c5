"""Every store gives an asset's rows one by one, with their own times."""

from dataclasses import replace

import numpy as np

from stream_ad.results import Status
from stream_ad.storage.raw_rows import StoredValue
from stream_ad.storage.store import LATEST_MS
from tests.storage.results import T0, scores
from tests.storage.test_contract import store  # noqa: F401 - a fixture

ASSET, SENSOR = "pump's, 1", 'a "b"=c'


def test_values_first_rows_and_the_warm_up(store):  # noqa: F811
    actual = np.array([[1, 2, 3], [np.nan, 5, 6], [7, 8, 9], [0.1, 0.2, 0.3]])
    rows = scores(
        [0, 1.001, 2, 3], [np.nan, np.nan, 0.5, 0.5], assets=[ASSET], sensors=(SENSOR, "b", "c"), actual=actual
    )
    rows = replace(rows, status=np.array([Status.warming_up] * 2 + [Status.watching] * 2, np.uint8))
    for written in (rows, scores([-5], [0.5])):
        store.write_scores([written])
        store.write_sensors([written])

    raw = store.raw_rows
    assert sorted(raw.values(ASSET, [SENSOR, "b"], T0 + 1, T0 + 2000)) == [
        StoredValue(T0 + 1001, "b", 5),
        StoredValue(T0 + 2000, SENSOR, 7),
        StoredValue(T0 + 2000, "b", 8),
    ]
    assert [raw.first_ms(ASSET, 0, LATEST_MS, scored=scored) for scored in (False, True)] == [T0, T0 + 2000]
    assert raw.first_ms(ASSET, T0 + 3001, LATEST_MS) is None
    assert [raw.warm_up_rows(ASSET, start_ms, T0 + 3000) for start_ms in (T0, T0 + 2000)] == [2, 0]
