"""The wall clock, in the unit of every time in the log and the API."""

import time


def now_ms() -> int:
    return time.time_ns() // 1_000_000
