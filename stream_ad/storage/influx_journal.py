"""Reads the journal of some of the assets from InfluxDB, however many entries the others have."""

from collections.abc import Callable

from stream_ad.alarms.records import Transition
from stream_ad.storage.influx_server import Series
from stream_ad.storage.line_protocol import tag_is, unescape
from stream_ad.storage.paging import newest_first
from stream_ad.storage.periods import Period

ASSETS_IN_A_QUERY = 50

QueryMaker = Callable[[str, list[str], str], Callable[[Period], list[Series]]]  # from selection, conditions, ending


def transitions_of_some(
    reader: QueryMaker, conditions: list[str], holds: Callable[[str], bool], period: Period, limit: int
) -> list[Transition]:
    """The newest `limit` transitions that meet `conditions`, of the assets for which `holds` is true."""

    def read(page: Period) -> list[Transition]:
        named = reader("SHOW TAG VALUES FROM alarm WITH KEY = asset", conditions, "")(page)
        names = {unescape(row[series["columns"].index("value")]) for series in named for row in series["values"]}
        wanted = sorted(filter(holds, names))
        rows: list[list[int | str]] = []  # each is a time and a record
        for first in range(0, len(wanted), ASSETS_IN_A_QUERY):
            any_asset = " OR ".join(tag_is("asset", name) for name in wanted[first : first + ASSETS_IN_A_QUERY])
            ending = f"ORDER BY time DESC LIMIT {limit:d}"
            for series in reader("SELECT record FROM alarm", [*conditions, f"({any_asset})"], ending)(page):
                rows += series["values"]
            rows = sorted(rows, key=lambda row: row[0], reverse=True)[:limit]
            if len(rows) == limit:  # the other assets' older entries could no longer be among the newest
                page = Period(int(rows[-1][0]), page.end_ms)
        return [Transition.model_validate_json(str(record)) for _, record in rows]

    found: list[Transition] = []
    for transitions in newest_first(read, period):
        found += transitions
        if len(found) >= limit:
            break
    return found[:limit]
