"""The retry loop that every service shares."""

import threading
import weakref

import pytest

from stream_ad.errors import TryLater
from stream_ad.retrying import Backoff, RepeatFilter, Stopped, keep_running, retry


class InstantStop(threading.Event):
    """Notes the pauses instead of making them, and is set during pause number `at`."""

    def __init__(self, at=None):
        super().__init__()
        self.pauses = []
        self.at = at

    def wait(self, timeout=None):
        self.pauses.append(timeout)
        if len(self.pauses) == self.at:
            self.set()
        return self.is_set()


def failing(*errors):
    """An action that raises each of the errors in turn, and then succeeds."""
    left = list(errors)

    def action():
        if left:
            raise left.pop(0)
        return "done"

    return action


def ignore(error):
    pass


def test_each_failure_is_reported_and_pauses_double_up_to_the_longest():
    errors = [OSError(attempt) for attempt in range(5)]
    stop, reported = InstantStop(), []
    assert retry(failing(*errors), on=OSError, backoff=Backoff(1, 5), stop=stop, report=reported.append) == "done"
    assert reported == errors
    assert stop.pauses == [1, 2, 4, 5, 5]


def test_pauses_without_a_longest_are_all_alike():
    backoff = Backoff(3)
    assert [backoff.next_s() for _ in range(3)] == [3, 3, 3]


def test_a_reset_returns_to_the_first_pause():
    backoff = Backoff(1, 60)
    assert [backoff.next_s() for _ in range(3)] == [1, 2, 4]
    backoff.reset()
    assert backoff.last_s == 0
    assert backoff.next_s() == 1


def test_a_server_can_lengthen_one_pause_but_not_shorten_it():
    action = failing(TryLater("busy", retry_after_s=30), TryLater("busy", retry_after_s=0.1), TryLater("busy"))
    stop = InstantStop()
    retry(action, on=TryLater, backoff=Backoff(1, 5), stop=stop, report=ignore)
    assert stop.pauses == [30, 2, 4]


@pytest.mark.parametrize("loop", [retry, keep_running])
def test_other_errors_pass_through_at_once(loop):
    stop, reported = InstantStop(), []
    with pytest.raises(KeyError):
        loop(failing(KeyError()), on=OSError, backoff=Backoff(1), stop=stop, report=reported.append)
    assert not stop.pauses and not reported


def test_a_stop_during_a_pause_ends_the_attempts():
    stop = InstantStop(at=2)
    with pytest.raises(Stopped):
        retry(failing(OSError(), OSError()), on=OSError, backoff=Backoff(1), stop=stop, report=ignore)
    assert len(stop.pauses) == 2


def test_work_in_hand_gets_one_attempt_after_a_stop():
    stop = threading.Event()
    stop.set()
    assert retry(failing(), on=OSError, backoff=Backoff(3600), stop=stop, report=ignore) == "done"
    with pytest.raises(Stopped):
        retry(failing(OSError()), on=OSError, backoff=Backoff(3600), stop=stop, report=ignore)


def test_a_job_ends_quietly_on_a_stop_and_is_not_started_after_one():
    stop, reported = InstantStop(at=1), []
    for _ in range(2):
        keep_running(failing(OSError()), on=OSError, backoff=Backoff(1), stop=stop, report=reported.append)
    assert len(reported) == 1


def test_what_a_failed_attempt_held_is_freed_before_the_next():
    class Model:
        pass

    held = []

    def action():
        if held:
            return held[0]()
        model = Model()
        held.append(weakref.ref(model))
        raise OSError

    assert retry(action, on=OSError, backoff=Backoff(1), stop=InstantStop(), report=ignore) is None


def test_an_error_is_new_when_its_message_differs_from_the_last():
    repeats = RepeatFilter()
    messages = ["down", "down", "refused", "down"]
    assert [repeats.is_new(OSError(message)) for message in messages] == [True, False, True, True]
