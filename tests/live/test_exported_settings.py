"""Exported changes load as configuration, and mean what they meant live."""

import tomllib
from fnmatch import fnmatchcase

from hypothesis import given, settings
from hypothesis import strategies as st

from stream_ad import Settings
from stream_ad.live.exported_settings import export_settings
from stream_ad.messages.snapshots import ClassChange
from stream_ad.settings.changes import changed, with_changes

ASSETS = ["pump-1", "pump-12", "pump[1]", 'Kühler "A".1']
PATTERNS = ["*", "pump*", "pump-1*"]
CONFIGURED = {"pump*": {"limit_factor": 7, "seed": 7}, "*2": {"seed": 8}, "pump-1": {"raise_after": 9}}


def exported(configuration, *steps):
    """The export after these changes, and each asset's live changes."""
    live = {asset: {} for asset in ASSETS}
    classes = []
    for target, changes in steps:
        if target in PATTERNS:
            classes.append(ClassChange(id="c", issued_ms=0, pattern=target, settings=changes, user="", reason=""))
        for asset in ASSETS:
            if asset == target or (target in PATTERNS and fnmatchcase(asset, target)):
                live[asset] = with_changes(live[asset], changes)
    return export_settings(configuration, classes, live), live


def test_a_class_has_one_table_and_an_asset_only_what_is_its_own():
    export, _ = exported(
        Settings(), ("pump*", {"limit_factor": 1.5}), ("pump[1]", {"sensors": {"oil temp": {"unit": "°C"}}})
    )
    assert (
        export.toml == '[assets."pump*"]\nlimit_factor = 1.5\n\n[assets."pump[[]1]".sensors."oil temp"]\nunit = "°C"\n'
    )
    assert export.warnings == []
    assert exported(Settings())[0].toml == ""


def test_what_toml_cannot_say_is_told():
    steps = ("pump*", {"no_data_s": 5}), ("pump-1", {"no_data_s": None})
    export, _ = exported(Settings(assets={"pump-12": {"seed": 1}}), *steps)
    assert tomllib.loads(export.toml)["assets"] == {
        "pump-12": {"seed": 1, "no_data_s": 5},
        "pump[[]1]": {"no_data_s": 5},
    }
    unset, twice = export.warnings
    assert unset.startswith("no_data_s is unset for pump-1,")
    assert twice.startswith('[assets."pump-12"] is in the configuration too')


VALUES = st.sampled_from([None, 2, 3])
CHANGES = st.one_of(
    st.builds(dict, limit_factor=VALUES),
    st.builds(dict, seed=VALUES, no_data_s=VALUES),
    st.builds(lambda high: {"sensors": {"oil": {"high": high}}}, VALUES),
    st.just({"sensors": None}),
    st.just({"hand_over_s": "Infinity"}),
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from([{}, CONFIGURED]), st.lists(st.tuples(st.sampled_from(ASSETS + PATTERNS), CHANGES), max_size=7))
def test_at_the_end_of_the_configuration_they_mean_the_same(configured, steps):
    configuration = Settings(assets=configured)
    export, live = exported(configuration, *steps)
    tables = tomllib.loads(export.toml).get("assets", {})
    remaining = {pattern: table for pattern, table in configured.items() if pattern not in tables}
    loaded = Settings(assets=remaining | tables)
    for asset in ASSETS:
        assert loaded.for_asset(asset) == changed(configuration.for_asset(asset), live[asset])
