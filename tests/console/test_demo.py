"""The demo's settings and its data folder. test_site.py and test_journey.py run it."""

import shutil
from pathlib import Path

import pytest

from producers.simulator.fans import Fans
from stream_ad import Settings, StreamAdError
from stream_ad.cli.demo import note
from stream_ad.cli.demo.configuration import demo_settings
from stream_ad.cli.standalone.producing import configured_producers


def test_a_configuration_is_laid_over_the_site_and_starts_none_of_its_producers():
    given = Settings(
        monitor={"sensors": {"vibration_mm_s": {"high": 5}}},
        assets={"fan-1": {"warmup": 300}},
        console={"role_without_login": "viewer"},
        producers={"simulator": {"assets": 2}},
    )
    settings = demo_settings(given)
    vibration = settings.for_asset("fan-2").sensors["vibration_mm_s"]
    assert (vibration.high, vibration.unit) == (5, "mm/s")
    assert (settings.for_asset("fan-1").warmup, settings.console.role_without_login) == (300, "viewer")
    assert configured_producers(given)
    assert not configured_producers(settings)


def test_a_note_of_format_1(tmp_path):
    shutil.copy(Path(__file__).with_name("demo-1.json"), tmp_path / "demo.json")
    assert note.began_ms(tmp_path, is_used=True) == 1_798_771_380_000


def test_the_folder_of_a_real_plant_or_of_a_newer_demo_is_refused(tmp_path):
    with pytest.raises(StreamAdError, match="a real plant"):
        note.began_ms(tmp_path, is_used=True)
    (tmp_path / "demo.json").write_text('{"version": 2, "began_ms": 0}')
    with pytest.raises(StreamAdError, match="newer release"):
        note.began_ms(tmp_path, is_used=True)


def test_the_fans_give_the_same_rows_however_they_are_asked_for():
    fans = Fans(start_ms=0)
    assert (fans.values(2500, 2700)[:, 90:] == fans.values(2590, 2700)).all()
