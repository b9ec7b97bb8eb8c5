"""Changes of cases, from the moment they are sent until a scorer has entered or refused them."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from stream_ad.cases.book import CaseBook
from stream_ad.cases.records import CaseChange
from stream_ad.console.live.commands import ANSWER_TIMEOUT_S, MOST_PENDING, SHOWN_S
from stream_ad.errors import StreamAdError

_LOOK_EVERY_S = 0.02


class SentCaseChange(BaseModel):
    """A change of a case that has been sent, and what became of it."""

    id: str
    case_id: str
    state: Literal["pending", "applied", "refused"]
    note: str = Field("", description="Why it was refused.")


@dataclass
class _UnenteredChange:
    change: CaseChange
    since_s: float  # when it began to wait, or when it was refused
    refusal: str = ""


class PendingCaseChanges:
    """A change counts as applied once the book has it. `send` appends one to the log, or raises `StreamAdError`."""

    def __init__(
        self, book: CaseBook, send: Callable[[CaseChange], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.version = 0  # grows whenever a change is sent or refused, or its refusal is no longer shown
        self._book = book
        self._send = send
        self._clock = clock
        self._lock = threading.Lock()
        self._unentered: dict[str, _UnenteredChange] = {}  # by the change's id

    def submit(self, change: CaseChange) -> None:
        if len(self._waiting_or_refused()) >= MOST_PENDING:
            raise StreamAdError(f"{MOST_PENDING} changes of cases already wait for a scorer; start one first")
        with self._lock:  # it is noted first, since a refusal may come before `send` returns
            self._unentered[change.id] = _UnenteredChange(change, self._clock())
        try:
            self._send(change)
        except Exception:
            with self._lock:
                self._unentered.pop(change.id, None)
            raise
        finally:
            self.version += 1

    def outcome(self, change: CaseChange, patience_s: float) -> SentCaseChange:
        """What has become of a change, after waiting this long at most for its answer."""
        deadline_s = self._clock() + patience_s
        while sent := next((each for each in self.shown() if each.id == change.id), None):
            if sent.state == "refused" or self._clock() >= deadline_s:
                return sent
            time.sleep(_LOOK_EVERY_S)
        return SentCaseChange(id=change.id, case_id=change.case_id, state="applied")

    def changes(self) -> list[CaseChange]:
        """Those that wait for a scorer."""
        return [each.change for each in self._waiting_or_refused() if not each.refusal]

    def shown(self) -> list[SentCaseChange]:
        """Those that wait, and those that have just been refused."""
        return [
            SentCaseChange(
                id=each.change.id,
                case_id=each.change.case_id,
                state="refused" if each.refusal else "pending",
                note=each.refusal,
            )
            for each in self._waiting_or_refused()
        ]

    def see_refusals(self, refusals: Iterable[tuple[str, str]]) -> None:
        """Take the ids and the reasons of the commands that have become dead letters."""
        with self._lock:
            for change_id, reason in refusals:
                if change_id in self._unentered:
                    self._refuse(self._unentered[change_id], reason)

    def expire_unanswered(self, scorers_live: bool) -> None:
        """Give up on changes whose answer must have been missed. While scorers are away, changes wait for them."""
        unentered = self._waiting_or_refused()
        with self._lock:
            for each in unentered:
                waited_s = self._clock() - each.since_s
                if each.refusal:
                    if waited_s > SHOWN_S["refused"]:
                        self._unentered.pop(each.change.id, None)
                        self.version += 1
                elif not scorers_live:
                    each.since_s = self._clock()
                elif waited_s > ANSWER_TIMEOUT_S:
                    self._refuse(each, "no answer came; see the case before you try again")

    def _refuse(self, unentered: _UnenteredChange, reason: str) -> None:
        unentered.refusal = reason
        unentered.since_s = self._clock()
        self.version += 1

    def _waiting_or_refused(self) -> list[_UnenteredChange]:
        with self._lock:
            self._unentered = {key: each for key, each in self._unentered.items() if not self._book.has(each.change)}
            return list(self._unentered.values())
