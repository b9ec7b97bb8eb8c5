"""For tests of cases on the staged console: the scorer's part in a change, and short forms of the requests."""

import threading
from contextlib import contextmanager

from stream_ad.broker import Message, Topic
from stream_ad.messages import cases, readings


def enter(broker, *changes):
    """Put changes in the topic of cases, as a scorer does."""
    broker.send([Message(Topic.cases, cases.key_of(change), cases.encode(change)) for change in changes])


@contextmanager
def entering_changes(stage):
    """Meanwhile, each signed change that is or was sent is entered."""
    over = threading.Event()

    def keep_entering():
        with stage.broker.read(stage.broker.starts(Topic.readings)) as reader:
            while not over.is_set():
                for records in reader.poll(0.02).values():
                    for signed in (readings.decode(record.value, stage.settings.limits) for record in records):
                        signed.verify(stage.settings.scorer.command_secret)
                        if signed.of_case:
                            enter(stage.broker, cases.decode(signed.command))

    thread = threading.Thread(target=keep_entering, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def named(stage, asset, kind="anomaly"):
    return {"asset": asset, "alarm_id": stage.alarms_of(asset).alarm(kind).id}


def post(stage, **request):
    return stage.client.post("/api/cases", json=request)


def change(stage, **request):
    """Open or change a case, and give its id."""
    sent = post(stage, **request).raise_for_status().json()
    assert sent["state"] == "applied", sent
    return sent["case_id"]
