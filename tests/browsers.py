"""The system's Chromium. Without it, a test is skipped, but fails in CI."""

import os
import shutil
from contextlib import closing, contextmanager
from typing import NamedTuple

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000
# The headless shell has the same engine. The whole browser also builds a window for each test, at a second or two each.
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
# A test's page is gone before optimising its scripts would pay.
SHORT_LIVED_PAGES = ["--js-flags=--no-turbofan --no-maglev"]


class Screen(NamedTuple):
    zone: str
    width: int
    height: int

    def __str__(self):
        return f"{self.zone.split('/')[1]}-{self.width}"


# One zone has a half-hour offset, and the other lies west of UTC and changes its clocks.
SCREENS = [Screen(zone, *size) for zone in ("Asia/Kolkata", "America/New_York") for size in ((1440, 900), (390, 844))]


@contextmanager
def chromium(flags=SHORT_LIVED_PAGES):
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if not program:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("install Chromium, as in `apt install chromium-headless-shell`")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        with closing(browser):
            yield browser


@contextmanager
def watched_page(browser, screen):
    """A page that fails its test if a script fails or logs an error, or if it asks for anything from another host."""
    problems = []

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "blob:", "data:")):
            problems.append(request.url)

    def on_console(line):
        refused_request = line.text.startswith("Failed to load resource")  # which the pages tell of themselves
        if line.type == "error" and not refused_request:
            problems.append(line.text)

    viewport = {"width": screen.width, "height": screen.height}
    with browser.new_context(viewport=viewport, timezone_id=screen.zone, locale="en-US") as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", on_request)
        page.on("console", on_console)
        page.screen, page.problems = screen, problems
        yield page
    assert problems == []
