"""Running the writer or the notifier beside a test."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from stream_ad.broker import Message, Topic
from stream_ad.clock import now_ms
from stream_ad.messages import alarms, scores


@contextmanager
def serving(service):
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(service.run, stop)
        try:
            yield service
        finally:
            stop.set()
            running.result()


def publish(broker, *batches):
    broker.send([Message(Topic.scores, b.assets[0].encode(), value) for b in batches for value in scores.encode(b)])


def journal(broker, *transitions):
    broker.send([Message(Topic.alarms, each.alarm.asset.encode(), alarms.encode(each)) for each in transitions])


class Clock:
    """A store's clock, which stands until a test moves it."""

    def __init__(self, time_ms=None):
        self.time_ms = time_ms or now_ms()

    def __call__(self):
        return self.time_ms


def catch_up(store, clock, after_ms=180_000):
    """Let time pass, and then do all the summarising that is due."""
    clock.time_ms += after_ms
    while store.summarise(threading.Event()):
        pass
