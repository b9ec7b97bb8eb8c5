"""The fault harness's troubles without servers: each is reported, and the check notices when one is not."""

import random
import time
from dataclasses import replace
from functools import cache

import pytest

from benchmarks.faults.reports import Evidence, unreported
from benchmarks.faults.scripts import EARLY_ONSET_S, LATE_ONSET_S, Victim
from benchmarks.faults.traffic import Feeder
from benchmarks.faults.troubles import TROUBLES
from benchmarks.faults.undisturbed import UndisturbedRun
from producers.simulator import Plant
from stream_ad import Settings
from stream_ad.broker import Record
from stream_ad.broker.memory import MemoryBroker
from stream_ad.messages.readings import Tick

SETTINGS = Settings(monitor={"warmup": 100}, scorer={"command_secret": "the secret of these tests"})
START_MS = 1_790_000_000_000


@cache
def played(name, onset_s=EARLY_ONSET_S, seed=0, outage=range(0)):
    """A trouble's script, and the evidence of it and of the silence that follows.

    What is due in the seconds of the `outage` comes in quick succession at its end.
    """
    script = TROUBLES[name](Victim("victim", seed, START_MS, onset_s), random.Random(seed))
    silence = [[]] * (script.silence_s + 5)
    records = []
    for second, messages in enumerate(script.messages(SETTINGS) + silence):
        clock_ms = START_MS + 1000 * second
        if second in outage:
            clock_ms = START_MS + 1000 * outage.stop - 20 * (outage.stop - second)
        contents = [(message.key, message.value) for message in messages]
        contents += [(None, Tick().encode())] * (second % 2)
        records += [Record(offset, clock_ms, *content) for offset, content in enumerate(contents, len(records))]
    run = UndisturbedRun({0: records}, SETTINGS)
    return script, Evidence(records, run.transitions, run.points, set(run.late))


def complaints(name, **doctored):
    """What the check makes of a trouble, with each of these functions applied to that part of the evidence."""
    script, evidence = played(name)
    changed = {part: doctor(getattr(evidence, part)) for part, doctor in doctored.items()}
    return "\n".join(unreported(script, evidence._replace(**changed)))


@pytest.mark.parametrize("name", TROUBLES)
def test_a_trouble_is_reported_as_it_should_be(name):
    assert complaints(name) == ""


@pytest.mark.parametrize("name", ["one_row_ahead", "clock_set_ahead"])
def test_so_is_one_on_an_asset_whose_clock_has_long_been_right(name):
    assert unreported(*played(name, LATE_ONSET_S)) == []


@pytest.mark.parametrize("name", ["clock_set_ahead", "clock_set_back", "jittered_delivery"])
def test_so_is_one_that_begins_while_an_outage_holds_the_rows_back(name):
    assert unreported(*played(name, outage=range(1, 14))) == []


@pytest.mark.parametrize(
    ("name", "kind", "complaint"),
    [
        ("one_row_ahead", "anomaly", "the fault on vibration_mm_s at 8 s was not called"),
        ("one_row_dated_2000", "no_data", "no no-data alarm within 30 s"),
        ("clock_set_back", "clock", "0 notices of kind clock"),
        ("longer_period", "changed_period", "0 notices of kind changed_period"),
        ("backfill", "anomaly", "no entry says 'readings were not scored'"),
        ("renamed_tag", "missing_sensor", "was not called, and no notice excuses that"),
        ("deployment", "anomaly", "deploy was not applied"),
    ],
)
def test_a_journal_that_lacks_a_kind_of_alarm_is_noticed(name, kind, complaint):
    assert complaint in complaints(name, journal=lambda journal: [each for each in journal if each.alarm.kind != kind])


def test_a_script_that_took_long_to_write_is_still_played_from_its_first_second():
    feeder = Feeder(MemoryBroker(), SETTINGS, Plant(1), first_rows=10, step_rows=1, seed=0)
    feeder._began = time.monotonic()

    def write_for_a_minute(start_ms):
        feeder._began -= 60
        return TROUBLES["text_value"](Victim("victim", 0, start_ms, EARLY_ONSET_S), random.Random(0))

    _, first_step = feeder.play(write_for_a_minute)
    assert first_step >= 60
    assert feeder.rows_due() >= 70


def test_a_notice_that_comes_twice_is_noticed():
    assert "2 notices of kind clock" in complaints("clock_set_back", journal=lambda journal: journal * 2)


def test_a_notice_that_is_slower_than_stated_is_noticed():
    script, evidence = played("clock_set_back")
    (problem,) = unreported(replace(script, notice=script.notice._replace(within_s=2)), evidence)
    assert problem == "victim: the notice came 5.00 s after the onset, not within 2 s"


def test_a_second_lost_row_is_noticed():
    def without_the_first(points):
        return {key: point for key, point in points.items() if key != ("victim", START_MS)}

    assert "{'absent': 2}, where at most 1 may be lost" in complaints("one_row_dated_2000", points=without_the_first)


def test_a_backfill_that_is_stored_in_part_is_noticed():
    assert "the trends lack" in complaints("backfill", late=lambda late: set(sorted(late)[100:]))


def test_a_fault_that_the_wrong_model_calls_is_noticed():
    script, evidence = played("deployment")
    faults = [fault._replace(model="another") for fault in script.faults]
    assert len(unreported(replace(script, faults=faults), evidence)) == 2
