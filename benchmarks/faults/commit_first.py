"""`stream-ad` with a planted bug, to show that the harness can fail: offsets are committed ahead of their results."""

import time

from stream_ad.broker import Topic
from stream_ad.broker.kafka.sources import KafkaMember
from stream_ad.cli import main

LONGEST_HOLD_S = 8

real_transact = KafkaMember.transact


def results_one_batch_late(self, messages, offsets):
    """Scores wait for the next batch of scores, so that a kill at any moment of a running plant loses some."""
    scores = [message for message in messages if message.topic == Topic.scores]
    due = [message for message in messages if message.topic != Topic.scores]
    held, since = getattr(self, "held_back", ([], 0))
    if scores or time.monotonic() - since > LONGEST_HOLD_S:
        due += held
        self.held_back = scores, time.monotonic()
    real_transact(self, due, offsets)


if __name__ == "__main__":
    KafkaMember.transact = results_one_batch_late
    main()
