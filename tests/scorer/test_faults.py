"""The short form of `python -m benchmarks.faults`."""

import re
from dataclasses import replace

import pytest

from benchmarks.faults.harness import Trial, run
from benchmarks.faults.installation import FAULTS
from benchmarks.faults.scripts import EARLY_ONSET_S
from benchmarks.faults.verdict import departures
from stream_ad.alarms.records import Alarm, Transition

pytestmark = pytest.mark.timeout(1800)

TROUBLES = ["clock_set_back", "jittered_delivery", "renamed_tag_mapped", "backfill"]  # they go on beside the rest
LEFT_OUT = ("kill_scorer", "freeze_broker", "recreate_topic_unattended")  # each is much like one that is not
SHORT = Trial(
    [*TROUBLES, *(fault for fault in FAULTS if fault not in LEFT_OUT), "scorer_joins_or_leaves"],
    assets=12,
    rows_per_s=4,
    partitions=3,
    session_timeout_s=6,
    snapshot_s=3,
    tick_s=1,
    onsets_s=(EARLY_ONSET_S,),
)


def repairs(folder):
    """What the scorers logged of damage and its repair. It is all that is left of a trial on another machine."""
    lines = [line for log in folder.glob("*-scorer.log") for line in log.read_text().splitlines()]
    return sorted(line for line in lines if re.search("hanging|restated|LOST|DAMAGED|has failed to", line))


def test_nothing_is_lost_repeated_or_unreported_through_crashes_freezes_and_outages(tmp_path, kafka, influx, namespace):
    verdict, _ = run(SHORT, tmp_path, kafka, influx, namespace)
    assert verdict.passed, "\n".join([verdict.account(), *repairs(tmp_path)])
    assert verdict.points > 1500
    assert verdict.transitions > 30


def test_the_harness_notices_a_commit_that_is_ahead_of_its_results(tmp_path, kafka, influx, namespace):
    planted = replace(SHORT, faults=["kill_scorer"] * 2, scorer_module="benchmarks.faults.commit_first")
    verdict, _ = run(planted, tmp_path, kafka, influx, namespace)
    assert verdict.errors["missing points"] > 0


def test_a_journal_with_an_entry_too_many_is_reported_at_that_entry_alone():
    def journal(*times_ms):
        alarm = Alarm(asset="pump-1", kind="anomaly")
        return [
            Transition(sequence=sequence, time_ms=time_ms, event="updated", announced=False, alarm=alarm)
            for sequence, time_ms in enumerate(times_ms, 1)
        ]

    assert list(departures(journal(10, 20, 30), journal(10, 20, 30), "Kafka")) == []
    (departure,) = departures(journal(10, 20, 30), journal(10, 10, 20, 30), "Kafka")
    assert re.fullmatch(r"Kafka has \('pump-1', 2, 10, .* where \('pump-1', 2, 20, .* is expected", departure)
