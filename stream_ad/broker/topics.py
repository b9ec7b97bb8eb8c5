"""The topics, and what each keeps. All have the same number of partitions, and an asset has the same one in each."""

from enum import StrEnum


class Topic(StrEnum):
    """In Kafka a topic is named `PREFIX.VALUE`."""

    readings = "readings"  # with operators' commands and the scorers' ticks among them
    scores = "scores"
    alarms = "alarms"  # the journal: every transition
    current_alarms = "current-alarms"  # the last transition of each alarm, however old
    heartbeats = "heartbeats"
    dead_letters = "dead-letters"
    state = "state"  # the pieces of snapshots
    manifests = "manifests"  # which pieces make up each partition's snapshot
    cases = "cases"  # every change of every case, however old

    @property
    def compacted(self) -> bool:
        """It keeps the last record of each key for good, where other topics keep every record for a time."""
        return self not in RETENTION_H


RETENTION_H = {
    Topic.readings: 7 * 24,
    Topic.scores: 3 * 24,
    Topic.alarms: 90 * 24,
    Topic.heartbeats: 1,
    Topic.dead_letters: 30 * 24,
}

# A site whose login may not create topics goes on scoring after an upgrade, before somebody has created `cases`.
SCORING_TOPICS = tuple(topic for topic in Topic if topic != Topic.cases)
