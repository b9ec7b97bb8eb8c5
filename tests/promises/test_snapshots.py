"""Snapshots that earlier code wrote open whole, and go on as that code did.

Those named `format-1` were written by the first release, commit 8c18c11. `samples/write_snapshots.py` tells the story
of each asset. Samples are never rewritten. Sentences and `updated` transitions have changed, and are not compared.
"""

import json
from functools import cache

import numpy as np
import pytest
import safetensors.numpy

from stream_ad import Monitor, Settings
from stream_ad.state import format_1
from stream_ad.state.sealing import HEADER
from stream_ad.state.snapshot_file import FORMAT, one_asset, unpack
from tests.manual.pages import ROOT
from tests.promises.stories import Story, assert_same_story, play, read

FORMAT_1 = [
    f"format-1-{name}"
    for name in (
        "warm-up",
        "alarms",
        "acceptances",
        "operation",
        "patterns",
        "learner-settings",
        "plug-ins",
        "undo-in-alarm",
    )
]
ALL = [*FORMAT_1, "format-2-undo-in-alarm", "format-3-undo-in-alarm"]


@pytest.fixture(autouse=True)
def _in_the_checkout(monkeypatch):
    """The samples' settings name a file of patterns by its path from there."""
    monkeypatch.chdir(ROOT)


@cache
def sequel(name):
    return read(f"{name}.json")


def restored(name, snapshot):
    monitor = Monitor(Settings(**sequel(name)["settings"]))
    assert monitor.restore(snapshot) == []
    return monitor


def format_of(snapshot):
    return HEADER.unpack_from(snapshot)[1]


def saved_values(monitor, part, key):
    """For each asset that has a model with this part, what a snapshot now holds under the key."""
    entries, stacks = unpack(monitor.snapshot())
    places = {entry["alarms"]["asset"]: entry["model"]["at"] for entry in entries if entry["model"]}
    models = {asset: one_asset(stacks[stack], place) for asset, (stack, place) in places.items()}
    return {asset: model[part].arrays[key].tolist() for asset, model in models.items() if part in model}


def in_full(alarm):
    """An alarm's JSON with the two fields that it leaves out where they are null. One sample spells them out."""
    fields = alarm.model_dump(mode="json")
    return fields | {"explanation": {"clock": None, "lost_cover": None} | fields["explanation"]}


def holds(whole, part):
    """Whether some JSON has all that another has. Fields may have been added since."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("saved_again", [False, True], ids=["as stored", "saved again"])
@pytest.mark.parametrize("name", ALL)
def test_it_opens_whole_and_goes_on_as_it_did(name, saved_again, subtests):
    expected = sequel(name)
    stories = [Story(**fields) for fields in expected["stories"]]
    snapshot = read(f"{name}.snapshot")
    assert name.startswith(f"format-{format_of(snapshot)}-")
    monitor = restored(name, snapshot)
    if saved_again:
        snapshot = monitor.snapshot()
        assert format_of(snapshot) == FORMAT.version
        monitor = restored(name, snapshot)

    assert {asset: status.name for asset, status in monitor.statuses().items()} == expected["statuses"]
    assert holds([in_full(alarm) for alarm in monitor.alarms()], expected["alarms"])

    # Some state shows in the scores only after a lesson, so each asset must have one once its warm-up or adoption ends.
    start, stop = expected["rows"]
    first = play(monitor, stories, start, start + 100)
    means_before = saved_values(monitor, "baseline", "mean")
    second = play(monitor, stories, start + 100, stop - 30)
    means_after = saved_values(monitor, "baseline", "mean")
    last = play(monitor, stories, stop - 30, stop)
    for asset, outcome in expected["outcomes"].items():
        with subtests.test(asset):
            found = {column: first[asset][column] + second[asset][column] + last[asset][column] for column in outcome}
            assert_same_story(found, outcome, next(story for story in stories if story.asset == asset))
            assert means_after[asset] != means_before[asset]


def test_an_autoencoder_of_format_1_keeps_its_seed_and_threshold():
    """They move the scores too slowly for the comparison above to tell."""
    name = "format-1-learner-settings"
    monitor = restored(name, read(f"{name}.snapshot"))
    assert saved_values(monitor, "component.rcae", "seed") == {"seed-7": 7, "no-noise": 0}
    assert saved_values(monitor, "component.rcae", "noise_threshold") == {"seed-7": 2.5, "no-noise": np.inf}


@pytest.mark.parametrize("name", FORMAT_1)
def test_the_table_of_format_1_has_every_array(name):
    arrays = safetensors.numpy.load(read(f"{name}.snapshot")[HEADER.size :])
    index = json.loads(arrays.pop("index").tobytes())
    paths = {key.partition("/")[2] for key in arrays}
    of_plug_ins = ("model.jury.learners.Distance.", "model.jury.learners.trees.")
    unlisted = {path for path in paths - format_1.KEYS.keys() if not path.startswith(of_plug_ins)}
    assert unlisted <= {"model.digest"}  # which has moved to the JSON

    _, renamed = format_1.to_format_2(index, arrays)
    kept = {id(array) for array in renamed.values()}
    assert [key for key, array in arrays.items() if id(array) not in kept and "model.digest" not in key] == []
