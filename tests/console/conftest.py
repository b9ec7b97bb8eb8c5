import pytest

from tests.browsers import SCREENS, chromium, watched_page
from tests.console.staged import staged


@pytest.fixture
def stage():
    with staged() as stage:
        yield stage


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser, SCREENS[0]) as page:
        yield page


@pytest.fixture(params=SCREENS, ids=str)
def any_page(request, browser):
    """`page`, once in each zone at each width."""
    with watched_page(browser, request.param) as page:
        yield page


@pytest.fixture(params=[SCREENS[0], SCREENS[-1]], ids=str)
def wide_or_narrow(request, browser):
    """`page`, once at each width, for a test in which the zone plays no part."""
    with watched_page(browser, request.param) as page:
        yield page
