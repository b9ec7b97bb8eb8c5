"""Compares what was published and stored with an undisturbed Monitor over the same log, and with the scripts."""

import json
import math
import urllib.parse
import urllib.request
from collections import Counter
from dataclasses import dataclass
from itertools import islice, zip_longest

from benchmarks.faults.logs import before, committed_offsets, everything, values
from benchmarks.faults.recreation import untold
from benchmarks.faults.reports import Evidence, unreported
from benchmarks.faults.undisturbed import UndisturbedRun, late_rows_of, points_of
from stream_ad.broker import Partition, Topic
from stream_ad.messages import alarms, scores
from tests.servers import wait_for

TOLERANCE = 1e-3
SHOWN_ASSETS = 5  # whose journals a failed trial shows


@dataclass
class TrialVerdict:
    """How much a trial compared, and how many errors of each kind it found."""

    points: int
    transitions: int
    largest_difference: float
    errors: dict[str, int]
    departures: list[str]  # in words: where journals first differ from the undisturbed one, and what went unreported

    @property
    def passed(self):
        return not any(self.errors.values())

    def account(self):
        """The counts of errors and the departures, a line each."""
        return "\n".join([*(f"{name}: {count}" for name, count in self.errors.items()), *self.departures])


def identity(transition):
    """What must be the same in a transition, however the scorers were disturbed."""
    alarm = transition.alarm
    command = transition.command
    what = (transition.event, transition.announced, alarm.kind, alarm.id, alarm.state, command and command.id)
    return alarm.asset, transition.sequence, transition.time_ms, *what


def departures(expected, found, where):
    """For each asset whose journal is not the expected one, the first entry that differs.

    One entry too many or too few renumbers all that follow it, so those tell nothing more.
    """
    for asset in sorted({transition.alarm.asset for transition in (*expected, *found)}):
        journals = [[each for each in journal if each.alarm.asset == asset] for journal in (expected, found)]
        for due, actual in zip_longest(*(sorted(journal, key=identity) for journal in journals)):
            if due is None or actual is None or identity(due) != identity(actual):
                yield f"{where} has {_described(actual)} where {_described(due)} is expected"
                break


def _described(transition):
    if transition is None:
        return "nothing"
    return f"{identity(transition)} {transition.note}".strip()


def undisturbed(log, committed, settings):
    """The points, the transitions and the number of unreadable records that one Monitor makes of the committed log."""
    run = UndisturbedRun(before(log, committed), settings)
    return run.points, run.transitions, run.unreadable


def query(influx, statement):
    """The rows of an InfluxQL query."""
    parameters = urllib.parse.urlencode({"db": influx.database, "q": statement, "epoch": "ms"})
    with urllib.request.urlopen(f"{influx.url}/query?{parameters}", timeout=300) as answer:
        return [row for series in json.load(answer)["results"][0].get("series", []) for row in series["values"]]


def stored_points(influx):
    rows = query(influx, "SELECT asset, status, alarm, score FROM score")
    return {(asset, time_ms): (status, bool(alarm), score) for time_ms, asset, status, alarm, score in rows}


def difference(expected, found):
    """How far apart two points' scores are: absolute up to the limit, which is 1, and relative above it."""
    if expected[:2] != found[:2] or (expected[2] is None) != (found[2] is None):
        return math.inf
    return 0 if expected[2] is None else abs(expected[2] - found[2]) / max(abs(expected[2]), 1)


def await_writer(broker):
    """Wait until the writer has committed all scores and transitions."""
    for topic in (Topic.scores, Topic.alarms):
        last = {partition: records[-1].offset for partition, records in everything(broker, topic).items() if records}

        def stored(topic=topic, last=last):
            committed = committed_offsets(broker, "writer", [topic])
            return all(committed[partition] > offset for partition, offset in last.items())

        wait_for(stored, 600)


def judge(broker, settings, scripts=(), deleted_topics=()):
    """The verdict on a trial. Call it once the scorers have stopped, and the writer has caught up."""
    present = before(everything(broker, Topic.readings), committed_offsets(broker, "scorer", [Topic.readings]))
    logs = [*(deleted.log for deleted in deleted_topics), present]
    log = {partition: [record for each in logs for record in each[partition]] for partition in present}
    due = UndisturbedRun(log, settings)
    expected = Counter(map(identity, due.transitions))

    batches = [scores.decode(value) for value in values(broker, Topic.scores)]
    published = Counter(key for batch in batches for key, _ in points_of(batch))
    late = Counter(row for batch in batches for row in late_rows_of(batch))
    in_kafka = [alarms.decode(value) for value in values(broker, Topic.alarms)]
    journal = Counter(map(identity, in_kafka))

    stored = stored_points(settings.influx)
    stored_late = {(asset, time_ms) for time_ms, asset, _ in query(settings.influx, "SELECT asset, actual FROM late")}
    in_influx = [alarms.decode(record) for _, record in query(settings.influx, "SELECT record FROM alarm")]
    stored_journal = Counter(map(identity, in_influx))
    differences = [difference(point, stored[key]) for key, point in due.points.items() if key in stored]

    def evidence(script):
        partition = Partition(Topic.readings, broker.partition_of(script.asset.encode()))
        return Evidence(log[partition], in_kafka, stored, stored_late)

    problems = [unreported(script, evidence(script)) for script in scripts]
    untold_deletions = list(untold(deleted_topics, everything(broker, Topic.heartbeats)))
    return TrialVerdict(
        points=len(due.points),
        transitions=len(due.transitions),
        largest_difference=max(differences, default=0),
        errors={
            "missing points": len(due.points.keys() - stored.keys()),
            "repeated or unexpected points": (published - Counter(due.points.keys())).total(),
            "points that differ": sum(each > TOLERANCE for each in differences),
            "missing or repeated late rows": ((due.late - late) + (late - due.late)).total(),
            "missing transitions": ((expected - journal) | (expected - stored_journal)).total(),
            "repeated or unexpected transitions": ((journal - expected) | (stored_journal - expected)).total(),
            "missing or repeated dead letters": abs(len(values(broker, Topic.dead_letters)) - due.unreadable),
            "unreported troubles": sum(map(bool, problems)),
            "unreported deletions": len(untold_deletions),
        },
        departures=[
            *islice(departures(due.transitions, in_kafka, "Kafka"), SHOWN_ASSETS),
            *islice(departures(due.transitions, in_influx, "InfluxDB"), SHOWN_ASSETS),
            *(problem for of_script in problems for problem in of_script),
            *untold_deletions,
        ],
    )
