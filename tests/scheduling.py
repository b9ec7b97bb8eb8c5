"""How `make test` shares tests among its workers. Each worker would start its own servers, so tests go in groups."""

import pytest

# In the order in which they are handed out, the longest first. Any other test is grouped with its file.
GROUPS = {
    "faults": lambda test: test.path.name == "test_faults.py",
    "servers": lambda test: {"_kafka", "_influx"} & set(test.fixturenames),
    "browser": lambda test: "browser" in test.fixturenames,
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not hasattr(config, "workerinput"):
        return
    groups = {test: next((name for name, holds in GROUPS.items() if holds(test)), None) for test in items}
    items.sort(key=lambda test: [*GROUPS, None].index(groups[test]))
    for test in items:
        test.add_marker(pytest.mark.xdist_group(groups[test] or f"{test.path.parent.name}.{test.path.stem}"))
