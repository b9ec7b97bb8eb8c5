"""The manual's links lead somewhere, its flags and settings exist, and its code runs."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest

from producers.catalogue import configure, find, installed
from stream_ad import Monitor, Readings, Settings
from tests.manual import settings_page
from tests.manual.pages import CLI, PAGES, ROOT, blocks, resolve
from tests.plants import Watch, plant, settings, time_of

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def samples(language):
    """Those that are no file of their own, which a first line such as `# mine.py` would say."""
    found = [
        (page, text)
        for page in PAGES
        for text in blocks(page, language)
        if not re.match(r"# (\w+\.py|pyproject)", text)
    ]
    return [pytest.param(text, id=page.name) for page, text in found]


@each_page
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_leads_to_every_page():
    readme, *pages = PAGES
    assert [page.name for page in pages if f"(docs/{page.name}" not in readme.read_text()] == []


def test_the_page_of_settings_is_current():
    assert settings_page.PAGE.read_text(encoding="utf-8") == settings_page.page(), "run `make settings`"


@each_page
def test_the_commands_and_variables_in_the_text_exist(page):
    for line in re.findall(r"`stream-ad ([^`]+)`", page.read_text()):
        command, rest = resolve(line.split())
        assert command is not CLI or line.startswith("--"), line
        flags = {"--help", *(flag for parameter in command.params for flag in parameter.opts)}
        assert set(re.findall(r"--[\w-]+", " ".join(rest))) <= flags, line
    known = settings_page.variables()
    named = re.findall(r"STREAM_AD_\w+", page.read_text())
    assert [name for name in named if not {name, f"{name.rpartition('__')[0]}__*"} & known] == []


@pytest.mark.parametrize("text", samples("toml"))
def test_settings_are_valid(text, tmp_path, monkeypatch):
    monkeypatch.setenv("STREAM_AD_KAFKA__PASSWORD", "as the page says")
    (file := tmp_path / "plant.toml").write_text(text)
    loaded = Settings.load(file)
    assert loaded.model_fields_set >= tomllib.loads(text).keys()
    for name in loaded.producers.keys() & installed():
        configure(*find(name), loaded, [])


@pytest.mark.parametrize("text", samples("python"))
def test_python_runs(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(text, {"__name__": "sample"})


def test_the_plug_ins(tmp_path):
    (sample,) = (text for text in blocks(ROOT / "docs/learners.md", "python") if text.startswith("# mine.py"))
    (file := tmp_path / "mine.py").write_text(sample)
    values = plant(1200)
    values[1100:] += 9
    watch = Watch(values, learners=[f"{file}:trees", f"{file}:Distance"])
    assert (watch.alarm[:1100].any(), watch.alarm[-1], watch.learners[-1, 4] > 1) == (False, True, True)


def test_the_learner_that_knows_the_time_of_day(tmp_path):
    """A building's load rises at 08:00 in Berlin, through a change of the clocks. One day it never does."""
    (sample,) = (text for text in blocks(ROOT / "docs/learners.md", "python") if text.startswith("# hourly.py"))
    (file := tmp_path / "hourly.py").write_text(sample)
    times_ms = time_of(0) + 900_000 * np.arange(40 * 96)
    local = pd.to_datetime(times_ms, unit="ms", utc=True).tz_convert("Europe/Berlin")
    working = (local.hour >= 8) & (local.hour < 18)
    missed = working & (local.strftime("%m-%d") == "04-07")
    load = 20 + 8 * (working & ~missed) + np.random.default_rng(0).normal(size=len(times_ms))
    readings = Readings.of_asset("office", ["load"], times_ms, load[:, None])

    results = Monitor(settings(warmup=960, learners=[f"{file}:Hourly"], false_alarms_per_month=0.1)).process(readings)
    raised, *_, cleared = results.transitions
    assert results.scores[0].alarm[missed][3:].all()
    assert (raised.alarm.began_ms, cleared.alarm.id) == (times_ms[missed][0], raised.alarm.id)
    assert raised.alarm.explanation.sensors[0].expected == pytest.approx(28, abs=0.3)
