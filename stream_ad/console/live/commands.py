"""Operators' actions, from the moment they are sent until a scorer has answered them in the log.

An action becomes one command in its asset's log. One on an outage becomes a command for each of the outage's assets.
"""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field

from stream_ad.alarms.commands import LONGEST_SHELF_S, Action, Command, Kind
from stream_ad.alarms.records import Alarm, State
from stream_ad.console.operators_actions import OperatorsAction
from stream_ad.errors import StreamAdError

MOST_PENDING = 200
ANSWER_TIMEOUT_S = 60  # counts only while the scorers are up to date
SHOWN_S = {"applied": 4, "refused": 20}  # how long an action stays on screen after its answer

# The states of those members of an outage to which an action applies. The scorer would refuse it for the others.
_APPLIES_TO: dict[Action, tuple[State, ...]] = {
    "acknowledge": ("unacknowledged", "returned"),
    "shelve": ("unacknowledged", "acknowledged", "returned", "shelved"),
    "unshelve": ("shelved",),
    "comment": ("unacknowledged", "acknowledged", "returned", "shelved"),
}


class ActionRequest(BaseModel):
    """What an operator asks for."""

    model_config = ConfigDict(extra="forbid")

    asset: str = Field(min_length=1)
    action: OperatorsAction
    kind: Kind = "anomaly"
    alarm_id: str | None = Field(
        None, min_length=1, description="The alarm that was seen. An outage's id acts on all its assets."
    )
    sensor: str | None = Field(
        None, min_length=1, description="For the actions on one sensor; a renamed one's old name."
    )
    new_name: str | None = Field(None, min_length=1, description="For `map_sensor`.")
    exemption: int | None = Field(None, ge=1, description="For `unteach`: its number. Without it, all are undone.")
    duration_s: float | None = Field(None, gt=0, le=LONGEST_SHELF_S, description="For `shelve`.")
    reason: str = Field("", max_length=2000, description="Why, or the comment.")
    user: str = Field("", max_length=200, description="Who. Counts only on a console without a login.")


class EngineersOrder(ActionRequest):
    """What an engineer has asked for through `/api/model`. It is only shown, with the fields of any other order."""

    action: Action


class SentAction(BaseModel):
    """An action that has been sent, and what became of it. `order` is what was asked for."""

    id: str = Field(default_factory=lambda: uuid4().hex)
    order: ActionRequest | EngineersOrder
    state: Literal["pending", "applied", "refused"] = "pending"
    note: str = Field("", description="Why it was refused.")


@dataclass
class _PendingAction:
    action: SentAction
    unanswered: set[str]  # the ids of its commands
    waiting_since_s: float


class PendingCommands:
    """Sends operators' actions as commands, and matches the scorers' answers to them.

    `send` appends commands to the log, or raises `StreamAdError`.
    """

    def __init__(self, send: Callable[[Sequence[Command]], None], clock: Callable[[], float] = time.time) -> None:
        self.version = 0  # grows whenever an action is sent, withdrawn or answered
        self._send = send
        self._clock = clock
        self._lock = threading.Lock()
        self._pending: dict[str, _PendingAction] = {}  # by the action's id
        self._answered: list[tuple[float, SentAction]] = []  # with the time of the answer, oldest first

    def submit(self, request: ActionRequest, outage: Sequence[Alarm] = ()) -> SentAction:
        """Send an action, to the members of `outage` if there are any. One that makes no sense raises `ValueError`."""
        commands = self._commands_for(request, outage)
        return self.follow(SentAction(order=request), commands, lambda: self._send(commands))

    def follow(self, action: SentAction, commands: Sequence[Command], send: Callable[[], None]) -> SentAction:
        """Have `send` append an action's commands to the log. The action is changed in place once they are answered."""
        with self._lock:
            if len(self._pending) >= MOST_PENDING:
                raise StreamAdError(f"{MOST_PENDING} actions already wait for a scorer; start one first")
            # It is noted before it is sent, since the answer may come before `send` returns.
            command_ids = {command.id for command in commands}
            self._pending[action.id] = _PendingAction(action, command_ids, self._clock())
            self.version += 1
        try:
            send()
        except Exception:
            with self._lock:
                self._pending.pop(action.id, None)
                self.version += 1
            raise
        return action

    def see_answers(self, answers: Iterable[tuple[str, str | None]]) -> None:
        """Take the scorers' answers. Each is a command's id, and why it was refused if it was."""
        with self._lock:
            for command_id, refusal in answers:
                pending = next((each for each in self._pending.values() if command_id in each.unanswered), None)
                if pending is None:
                    continue
                pending.unanswered.remove(command_id)
                if refusal and not pending.action.note:
                    pending.action.note = refusal
                if not pending.unanswered:
                    self._finish(pending.action)

    def expire_unanswered(self, scorers_live: bool) -> None:
        """Give up on actions whose answer must have been missed. While scorers are away, actions wait for them."""
        with self._lock:
            for pending in list(self._pending.values()):
                if not scorers_live:
                    pending.waiting_since_s = self._clock()
                elif self._clock() - pending.waiting_since_s > ANSWER_TIMEOUT_S:
                    pending.action.note = "no answer came; see the history before you try again"
                    self._finish(pending.action)

    def shown_actions(self) -> list[SentAction]:
        """Copies of the actions that were just answered, and then of those that are pending."""
        with self._lock:
            now_s = self._clock()
            answered = [action for answered_s, action in self._answered if now_s - answered_s < SHOWN_S[action.state]]
            pending = [each.action for each in self._pending.values()]
            return [action.model_copy() for action in answered + pending]

    def _finish(self, action: SentAction) -> None:
        action.state = "refused" if action.note else "applied"
        del self._pending[action.id]
        self._answered = [*self._answered[-MOST_PENDING:], (self._clock(), action)]
        self.version += 1

    def _commands_for(self, request: ActionRequest, outage: Sequence[Alarm]) -> list[Command]:
        if request.action == "comment" and not request.reason.strip():
            raise ValueError("a comment needs a text")
        fields = request.model_dump() | {"issued_ms": round(self._clock() * 1000)}
        if not outage:
            return [Command(**fields)]
        members = [alarm for alarm in outage if alarm.state in _APPLIES_TO.get(request.action, ())]
        if not members:
            raise ValueError(f"{request.action} applies to no asset of this outage")
        targets = [{"asset": alarm.asset, "kind": alarm.kind, "alarm_id": alarm.id} for alarm in members]
        return [Command(**fields | target) for target in targets]
