"""The dashboard's queries and the manual's, against what the writer's store puts into a real InfluxDB."""

import json
import time
from contextlib import closing

import pytest

from stream_ad.settings.storage import InfluxSettings
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.influx_server import InfluxServer
from stream_ad.storage.store import AssetDescription, SensorDescription
from tests.manual.pages import PAGES, ROOT, blocks
from tests.storage.results import T0, scores, transition

DASHBOARD = json.loads((ROOT / "deploy/compose/grafana/dashboards/stream-ad.json").read_text())

# What Grafana puts in their place.
MACROS = {
    "$timeFilter": "time >= now() - 1h AND time <= now()",
    "$__interval": "10s",
    "${asset:regex}": "pump-7",
    "${sensor:regex}": "flow",
}


@pytest.fixture
def query(influx, namespace):
    settings = InfluxSettings(url=influx.url, database=namespace, timeout_s=60)
    second = int(time.time()) - 60 - T0 // 1000
    batches = [scores([second], 2, assets=["pump-7"]), scores([second], 0.5, assets=["pump-70"], actual=99)]
    with closing(InfluxStore(settings)) as store, closing(InfluxServer(settings)) as server:
        store.write_scores(batches)
        store.write_sensors(batches)
        flow = SensorDescription("Discharge flow", "m³/h", high=90)
        store.write_descriptions([AssetDescription("pump-7", T0 + 1000 * second, {"flow": flow})])
        store.write_transitions(
            [transition(1, second, asset="pump-7"), transition(2, second, "cleared", asset="pump-7")]
        )

        def rows(statement):
            for macro, value in MACROS.items():
                statement = statement.replace(macro, value)
            return [row[1:] for series in server.query(statement) for row in series["values"]]

        yield rows


def test_the_dashboard_shows_what_was_written(query):
    found = {panel["title"]: sorted(query(panel["targets"][0]["query"])) for panel in DASHBOARD["panels"]}
    found |= {each["name"]: query(each["query"]) for each in DASHBOARD["templating"]["list"]}
    found |= {each["name"]: query(each["target"]["query"]) for each in DASHBOARD["annotations"]["list"]}
    message = "flow is 4.1 below the expected 32.0"
    assert found == {
        "Highest scores": [[0.5, "pump-70"], [2, "pump-7"]],
        "Announced alarms": [["pump-7", "anomaly", "low", message]],
        "Score of $asset": [[2, 2, 1, None, None, None]],
        "Described sensors of $asset": [["Discharge flow", "m³/h", None, 90]],
        "$sensor": [[20, 21]],
        "asset": [["pump-7"], ["pump-70"]],
        "sensor": [["current"], ["flow"]],
        "Alarms": [[message, "low"]],
    }


def test_the_manuals_queries_find_something(query):
    statements = [line for page in PAGES for text in blocks(page, "sql") for line in text.splitlines()]
    assert statements and [statement for statement in statements if not query(statement)] == []
