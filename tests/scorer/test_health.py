import threading
import urllib.error
import urllib.request

import pytest

from consumers.health import serving
from consumers.running import run_together
from consumers.scorer import Scorer, heartbeats, session
from stream_ad import StreamAdError
from tests.servers import free_port, wait_for


def status(port, path):
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}") as answer:
            return answer.status
    except urllib.error.HTTPError as error:
        return error.code


def test_a_scorer_that_is_stuck_turns_unhealthy(rig, monkeypatch):
    rig.configure(scorer={"tick_s": 0.05})
    scorer, stop, port = Scorer(rig.broker, rig.settings), threading.Event(), free_port()
    thread = threading.Thread(target=scorer.run, args=[stop], daemon=True)
    with serving("127.0.0.1", port, lambda: [] if scorer.ready else ["scorer"], lambda: scorer.stalled):
        assert [status(port, path) for path in ("/healthz", "/readyz", "/other")] == [200, 503, 404]
        thread.start()
        wait_for(lambda: status(port, "/readyz") == 200)
        monkeypatch.setattr(session.ScorerSession, "step", lambda _: stop.wait())
        monkeypatch.setattr(heartbeats, "_STALLED_S", 0.5)
        wait_for(lambda: status(port, "/healthz") == status(port, "/readyz") == 503)
    stop.set()
    thread.join()


def test_a_trouble_that_no_restart_would_mend_is_told_and_fails_only_readiness():
    port = free_port()
    with serving("127.0.0.1", port, lambda: ["scorer"], bool, lambda: ["the scorer is waiting for Kafka"]):
        assert status(port, "/readyz") == 503
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz") as answer:
            assert answer.read() == b"not ready: scorer\nthe scorer is waiting for Kafka\n"


def test_a_port_that_is_taken_is_named():
    port = free_port()
    with serving("127.0.0.1", port, list, bool), pytest.raises(StreamAdError, match=f"127.0.0.1:{port}"):
        serving("127.0.0.1", port, list, bool).__enter__()


def test_a_service_that_fails_stops_the_others_and_is_reported():
    stopped, working = [], threading.Event()

    class Failing:
        def run(self, stop):
            working.wait()
            raise StreamAdError("wrong password")

    class Working:
        def run(self, stop):
            working.set()
            stopped.append(stop.wait())

    with pytest.raises(StreamAdError, match="wrong password"):
        run_together({"writer": Failing(), "scorer": Working()}, threading.Event())
    assert stopped == [True]
