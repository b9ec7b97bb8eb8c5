"""A part's saved arrays change only with its version. `saved_parts.txt` has each one's key, type and shape."""

import pytest

from tests.promises import saved_parts

RECORD = "run `python -m tests.promises.saved_parts`"


@pytest.fixture(scope="module")
def present():
    return saved_parts.present()


def test_a_version_keeps_its_arrays(present):
    recorded = saved_parts.recorded()
    for name, version in present.keys() & recorded.keys():
        assert present[name, version] == recorded[name, version], (
            f"The saved arrays of {name} have changed, and users have snapshots of its version {version}. "
            f"Raise the part's `version`, have its `migrate` turn version {version} into the next, and {RECORD}. "
            "Do not edit the lines on record."
        )


def test_no_part_is_dropped_or_goes_back_to_an_earlier_version(present):
    versions = dict(present.keys())
    lost = [(name, version) for name, version in saved_parts.recorded() if versions.get(name, 0) < version]
    assert lost == [], "Users have snapshots with these parts. Keep each under its name, and never lower its version."


def test_whatever_is_new_is_on_record(present):
    assert sorted(present.keys() - saved_parts.recorded().keys()) == [], f"If these are to be kept for good, {RECORD}."
