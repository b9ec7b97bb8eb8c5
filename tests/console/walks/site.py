"""The demo's site behind real services, as the walks find it.

`fan-1` to `fan-4` are in North works/Cooling tower, with 150 days of hourly rows of `air_temp_c` and `speed_rpm`, which
are inputs, and of `air_flow_m3_s`, `power_kw`, `vibration_mm_s` and `bearing_temp_c`.

- `fan-1` was washed 19 days ago, and its alarm was dismissed.
- `fan-2`'s belt slipped 42 days ago. That was confirmed, and its case is closed, with the work order WO-4417.
- `fan-3` wears, and has an acknowledged lasting change of `vibration_mm_s`, in no case.
- `fan-4`'s belt slips now. Its anomaly is acknowledged, and in an open case of "mechanical maintenance".

`pump-1` is in North works/Pump house, and `conveyor-1` in South works/Bulk handling. Other fast machines and their
alarms may come and go. A walk may change `fan-1` and add cases, and leaves the rest as it is.
"""

from dataclasses import dataclass

import httpx

from tests.console.looking import visit


@dataclass
class Site:
    url: str
    client: httpx.Client  # signed in as the page is: as the engineer "eve"
    flags: list[str]  # with which another `stream-ad` command finds the same log, store and settings

    def get(self, path, **query):
        return self.client.get(f"/api/{path}", params=query).raise_for_status().json()

    def visit(self, page, address):
        visit(page, self.url, address)
