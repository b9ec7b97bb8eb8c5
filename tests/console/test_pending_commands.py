import pytest

from stream_ad import StreamAdError
from stream_ad.console.live.commands import ANSWER_TIMEOUT_S, MOST_PENDING, SHOWN_S, ActionRequest, PendingCommands

REQUEST = ActionRequest(asset="pump", action="acknowledge")


def test_an_action_waits_for_absent_scorers_but_not_for_ever_for_present_ones():
    now = [0]
    pending = PendingCommands(send=lambda commands: None, clock=lambda: now[0])
    pending.submit(REQUEST)

    def after(seconds, scorers_live):
        now[0] += seconds
        pending.expire_unanswered(scorers_live)
        return [action.state for action in pending.shown_actions()]

    assert after(86_400, scorers_live=False) == after(ANSWER_TIMEOUT_S, scorers_live=True) == ["pending"]
    assert after(1, scorers_live=True) == ["refused"]
    assert after(SHOWN_S["refused"], scorers_live=True) == []


def test_an_answer_may_come_before_sending_has_returned():
    pending = PendingCommands(send=lambda commands: pending.see_answers((command.id, None) for command in commands))
    assert pending.submit(REQUEST).state == "applied"


def test_pending_actions_are_bounded():
    sent = []
    pending = PendingCommands(send=sent.extend)
    for _ in range(MOST_PENDING):
        pending.submit(REQUEST)
    with pytest.raises(StreamAdError, match="already wait for a scorer"):
        pending.submit(REQUEST)
    assert len(sent) == MOST_PENDING
