"""Groups the addresses of one table of one unit into few requests, and learns which of those the unit refuses."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from producers.modbus.addresses import Span, Table

REMEMBER_S = 3600  # what was refused, since the cause may have passed


@dataclass(eq=False)
class Request:
    """One read, which covers some values and whatever lies between them."""

    table: Table
    values: tuple[Span, ...]  # in the order of their addresses
    joined_at: int | None = None  # while it is an untried join of two requests, the count of the first one's values
    refused: bool = False  # the last time that it was sent
    silences: int = 0  # polls in a row in which it got no reply
    left_out_until_s: float = 0  # on the monotonic clock

    @cached_property
    def span(self) -> Span:
        return Span(self.values[0].start, max(value.end for value in self.values))

    def __str__(self) -> str:
        return f"{self.table} {self.span}"


class RequestPlan:
    """Begins with the fewest requests that the limits allow.

    A request that is refused is split, until only the values at fault are left out. Requests that are answered are
    joined again wherever that is not known to fail, so a device that refuses all for a while is not read one by one
    ever after.
    """

    def __init__(self, table: Table, values: Iterable[Span], longest: int, widest_gap: int | None) -> None:
        self._longest = longest
        self._widest_gap = widest_gap
        self._refused_spans: set[Span] = set()
        self._is_settled = True
        self._forgotten_s = time.monotonic()
        self.requests: list[Request] = []
        for value in sorted(set(values)):
            single = Request(table, (value,))
            if self.requests and self._may_join(self.requests[-1], single):
                self.requests[-1] = Request(table, (*self.requests[-1].values, value))
            else:
                self.requests.append(single)

    def note_answer(self, request: Request) -> None:
        if request.refused:  # so the device has changed, and what else it refused may work too
            self._forget_refusals()
        request.refused = False
        request.joined_at = None
        request.silences = 0

    def note_refusal(self, request: Request) -> list[Request]:
        """Returns the two requests that take its place, or none if it reads a single value."""
        self._refused_spans.add(request.span)
        if len(request.values) == 1:
            request.refused = True
            return []
        cut = request.joined_at or _likeliest_hole(request.values)
        parts = [Request(request.table, request.values[:cut]), Request(request.table, request.values[cut:])]
        position = self.requests.index(request)
        self.requests[position : position + 1] = parts
        self._is_settled = False
        return parts

    def join_neighbours(self) -> None:
        """Join pairs of requests, for the next poll to try. Call it after a poll in which all were sent."""
        if time.monotonic() - self._forgotten_s > REMEMBER_S:
            self._forget_refusals()
        if self._is_settled:
            return
        requests: list[Request] = []
        first: Request | None = None  # of a pair
        for request in self.requests:
            if first and self._may_join(first, request):
                requests[-1] = Request(request.table, first.values + request.values, joined_at=len(first.values))
                first = None
            else:
                requests.append(request)
                first = request
        self._is_settled = len(requests) == len(self.requests)
        self.requests = requests

    def _forget_refusals(self) -> None:
        self._refused_spans.clear()
        self._is_settled = False
        self._forgotten_s = time.monotonic()

    def _may_join(self, first: Request, second: Request) -> bool:
        both = Span(first.span.start, max(first.span.end, second.span.end))
        if both.size > self._longest or first.refused or second.refused:
            return False
        if self._widest_gap is not None and second.span.start - first.span.end > self._widest_gap:
            return False
        return not any(map(both.covers, self._refused_spans))


def _likeliest_hole(values: tuple[Span, ...]) -> int:
    """The position of the value that follows the widest gap. Of equal gaps, that nearest the middle is taken."""
    ends = list(accumulate((value.end for value in values), max))

    def likelihood(cut: int) -> tuple[int, int]:
        return values[cut].start - ends[cut - 1], -abs(2 * cut - len(values))

    return max(range(1, len(values)), key=likelihood)
