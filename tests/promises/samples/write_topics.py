"""Runs the scorer on a Kafka of its own, and writes its topics, with what it then made of the rows that followed.

Copy `tests/promises` into a checkout of the release that is to write them, and run there:

    python -m tests.promises.samples.write_topics PREFIX NAME
"""

import sys
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from benchmarks.faults import verdict
from consumers.scorer import service
from stream_ad import Settings
from stream_ad.broker import Topic
from stream_ad.broker.kafka import KafkaBroker
from tests.promises import stored_topics
from tests.promises.samples.write_snapshots import MONITOR, T2_ONLY, story
from tests.promises.stories import write
from tests.scorer.rig import SECRET, scoring
from tests.servers import new_kafka, running, wait_for

FIRST_SAVED_AT, SAVED_AT, DUMPED_AT, END = 50, 250, 300, 450  # rows
SETTINGS = {
    "device": "cpu",
    "monitor": MONITOR | {"no_data_s": 3600},
    "assets": {"raised-*": T2_ONLY, "growing": T2_ONLY},
    "scorer": {"command_secret": SECRET, "snapshot_s": 86_400, "tick_s": 1},
}
STORIES = {
    "topics": [
        story("warming-up", 3, first_row=230),
        story("healthy", 4, faults=[(380, END, 15)]),
        story("acknowledged", 3, faults=[(220, 340, 15)], commands=[(230, "acknowledge"), (270, "confirm")]),
        story("accepted", 3, faults=[(130, END, 15)], commands=[(150, "accept"), (400, "undo_accept")]),
        story("raised-since", 3, faults=[(270, 340, 40)], commands=[(280, "acknowledge")]),
    ],
    # After the snapshot come rows of which later releases make other transitions.
    "topics-judged-otherwise": [
        story("healthy", 4, faults=[(380, END, 15)]),
        story("growing", 3, faults=[(220, 340, np.linspace(5, 60, 120))], commands=[(290, "acknowledge")]),
        story(
            "raised-again",
            3,
            faults=[(200, 245, 30), (280, 340, -30)],
            commands=[(240, "confirm"), (290, "acknowledge", {"alarm_id": "anomaly-1709280280000-5"})],
        ),
    ],
}


def score(broker, settings, stories, start, stop):
    """One run of a scorer, from its start to its stop."""
    with scoring(service.Scorer(broker, settings)) as scorer:
        wait_for(lambda: scorer.ready, 600)
        stored_topics.send(broker, settings, stories, start, stop)
        wait_for(lambda: stored_topics.has_scored(broker, stories, stop), 600)


if __name__ == "__main__":
    prefix, name = sys.argv[1:]
    stories = STORIES[name]
    with TemporaryDirectory() as folder, running(new_kafka(Path(folder))) as kafka:
        settings = Settings(**SETTINGS, kafka={"brokers": kafka.address, "partitions": 2})
        with KafkaBroker(settings) as broker:
            score(broker, settings, stories, 0, FIRST_SAVED_AT)
            score(broker, settings, stories, FIRST_SAVED_AT, SAVED_AT)
            with patch.object(service, "_LAST_SNAPSHOTS_S", 0):  # as in a crash, it leaves no snapshot
                score(broker, settings, stories, SAVED_AT, DUMPED_AT)
            logs = stored_topics.dump(broker)
            committed = verdict.committed_offsets(broker, stored_topics.GROUP, [Topic.readings])
            score(broker, settings, stories, DUMPED_AT, END)
            sample = {
                "settings": SETTINGS,
                "logs": logs,
                "committed": list(committed.values()),
                "rows": [DUMPED_AT, END],
                "stories": [asdict(each) | {"values": each.values.tolist()} for each in stories],
                "outcomes": stored_topics.published(broker),
            }
    write(f"{prefix}-{name}.json", sample)
