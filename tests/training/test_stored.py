"""The stored sample of format 1. It was trained on the first 600 rows of `plant(700, sensors=3)`, less one minute."""

from pathlib import Path

from stream_ad.monitoring.models.model_file import ModelFile
from stream_ad.monitoring.models.review import review
from tests.monitor.deployed import deploy, with_step
from tests.plants import Watch, plant, time_of

SAMPLE = Path(__file__).with_name("pump-1.model")


def test_its_card_is_read_whole():
    model = ModelFile.read(SAMPLE).models["pump"]
    card = model.card

    assert (card.watched, card.period_ms) == (("flow", "pressure", "current"), 1000)
    assert [stretch.rows for stretch in (*card.periods, *card.left_out)] == [240, 300, 60]
    assert card.settings["sensors"] == {"flow": {"unit": "l/s", "high": 80}}
    assert all(sensor.step.size and sensor.drift.size for sensor in card.sensors)
    assert review(model).headline.startswith(f"pump: model {model.id} of 3 sensors")


def test_it_watches_from_the_first_row_and_names_a_fault():
    watch = Watch()
    watch.rows = 600
    assert deploy(watch, model=ModelFile.read(SAMPLE).models["pump"]).event == "applied"
    [raised] = watch.feed(with_step(plant(700, sensors=3)[600:], 60)).raised()

    assert set(watch.statuses()) == {"watching"}
    assert time_of(660) <= raised.time_ms <= time_of(662)
    assert " l/s above the expected" in raised.alarm.explanation.message
