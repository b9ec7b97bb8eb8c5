"""Compiled loops are cached on disk, and that cache outlives an upgrade."""

import subprocess
import sys

import pytest

from stream_ad.arrays import Floats
from stream_ad.compiled import inlined
from tests.manual.pages import ROOT

LOOP = """
from groups import {name}
from stream_ad.compiled import compiled

@compiled
def low(group: {name}):
    return group.low

print(low({name}(low=1, high=2)))
"""


def test_a_cached_loop_is_not_used_once_its_group_is_reordered_or_renamed(tmp_path):
    for name, fields in [("Range", "low high"), ("Range", "high low"), ("Bounds", "low high")]:
        (tmp_path / "groups.py").write_text(
            f"import collections\n{name} = collections.namedtuple({name!r}, {fields!r})"
        )
        (tmp_path / "loop.py").write_text(LOOP.format(name=name))
        run = subprocess.run([sys.executable, "-B", tmp_path / "loop.py"], cwd=ROOT, capture_output=True, text=True)
        assert (run.stdout, run.stderr) == ("1\n", "")


@pytest.mark.parametrize(
    ("returned", "counts"), [(None, False), (tuple[float, int], False), (Floats, True), (tuple[float, Floats], True)]
)
def test_a_step_that_returns_an_array_counts_references(returned, counts):
    """Without that, the array would be freed while it is in use."""

    def step() -> returned: ...

    assert inlined(step).targetoptions["_nrt"] == counts
