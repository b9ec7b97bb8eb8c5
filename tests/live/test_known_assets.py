"""Assets are known from the manifests and from the readings since."""

import time

from consumers.scorer import saving
from stream_ad.live.known_assets import known_assets, unmatched_warning
from stream_ad.live.topics import latest_manifests
from tests.scorer.rig import Rig


def known(rig):
    return known_assets(rig.broker, latest_manifests(rig.broker, time.monotonic() + 60), rig.settings.limits)


def test_saved_and_new_assets_are_known_but_not_the_retired_or_the_misspelt():
    rig = Rig()
    assert known(rig) == set()
    for asset in ("saved", "retired"):
        rig.row(asset, 1)
    rig.command("retired", "retire")
    rig.start().catch_up().stop()
    rig.row("new", 1)
    rig.command("misspelt", "comment")
    assert known(rig) == {"saved", "new"}


def test_the_readings_tell_where_a_manifest_lists_no_names(monkeypatch):
    monkeypatch.setattr(saving, "_MOST_NAME_BYTES", 0)
    rig = Rig()
    rig.row("saved", 1)
    rig.start().catch_up().stop()
    assert known(rig) == {"saved"}


def test_the_nearest_name():
    assets = ["fan-1", "Pump-north-17", "pumice"]
    assert unmatched_warning("pump*", assets) == "'pump*' matches no known asset; the nearest is 'Pump-north-17'"
    assert unmatched_warning("fan_*", assets).endswith("'fan-1'")
    assert unmatched_warning("fan_*", []) == "'fan_*' matches no known asset"
