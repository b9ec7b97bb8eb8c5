"""Real servers for tests, on free ports. `stop()` and `start()` restart one on the same port and data."""

import os
import random
import socket
import time
from contextlib import contextmanager, suppress

import pytest

from deploy.local_servers import HOST, Influx, Kafka, NotInstalled, ReplicatedKafka

CLIENTS = ["kafka-python", "librdkafka"]

_given_out = set()


def free_port():
    """One below the range of outgoing connections, which could take a stopped server's port before it restarts."""
    while True:
        port = random.SystemRandom().randrange(15_000, 32_000)
        with suppress(OSError), socket.socket() as probe:
            probe.bind((HOST, port))
            if port not in _given_out:
                _given_out.add(port)
                return port


def new_kafka(folder, properties=None):
    return Kafka(folder, free_port(), free_port(), properties)


def new_replicated_kafka(folder, properties=None):
    return ReplicatedKafka(folder, [(free_port(), free_port()) for _ in range(3)], properties)


def new_influx(folder, http=""):
    return Influx(folder, free_port(), free_port(), http)


@contextmanager
def running(server):
    """A server that is not installed skips the test, except in CI, where it fails it."""
    try:
        server.start()
    except NotInstalled as missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(missing))
    try:
        yield server
    finally:
        server.stop(kill=True)


def wait_for(condition, timeout_s=120):
    """The first true value that `condition` returns."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout_s} s: {condition}"
        time.sleep(0.05)
    return value
