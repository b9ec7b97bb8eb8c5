"""A stand-in for InfluxDB 3 Core, for a `receiver`: its limits, in front of a real 1.x that holds the points."""

import re
import time
from collections import defaultdict
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

BODY_BYTES = 10 * 2**20
FILE_NS = 600 * 10**9  # a table gets a file for each ten minutes in which it has points
DAY_NS = 86_400 * 10**9


class Core3:
    """It does not wait for the flush of a log, but counts them: each write that is taken would last one, a second."""

    def __init__(self, backing_url, database):
        self.file_limit = 432
        self.flushes = 0
        self.largest_body = 0
        self.queries, self.refused = [], []
        self._backing_url, self._database = backing_url, database
        self._files = defaultdict(set)  # by table
        self._pass_on("/query", {"q": f"CREATE DATABASE {database}"}, b"")

    def __call__(self, request):
        return self._write(request.body) if request.path == "/api/v2/write" else self._query(request.query)

    def _write(self, body):
        self.largest_body = max(self.largest_body, len(body))
        if not body:
            return 400, "incoming write was empty"
        if len(body) > BODY_BYTES:
            return 413, f"max request size ({BODY_BYTES} bytes) exceeded"
        self.flushes += 1
        for line in body.split(b"\n"):
            self._files[line[: line.index(b",")].decode()].add(int(line.rpartition(b" ")[2]) // FILE_NS)
        return self._pass_on("/write", {"db": self._database}, body)

    def _query(self, parameters):
        statement = parameters["q"]
        self.queries.append(statement)
        period = re.search(r"time >= (-?\d+) AND time < (\d+)", statement)
        start_ns, end_ns = map(int, period.groups()) if period else (0, 2**63)
        if statement.startswith("SHOW TAG VALUES") and not period:
            start_ns = time.time_ns() - DAY_NS
            statement += f" {'AND' if 'WHERE' in statement else 'WHERE'} time >= {start_ns}"
        if not statement.startswith("SHOW TAG KEYS"):  # which the catalogue answers
            for table in re.search(r'FROM "?(\w+(?:, \w+)*)', statement)[1].split(", "):
                files = sum(start_ns // FILE_NS <= file <= (end_ns - 1) // FILE_NS for file in list(self._files[table]))
                if files > self.file_limit:
                    self.refused.append(statement)
                    return 500, f"External error: Query would scan {files} Parquet files, exceeding the file limit."
        return self._pass_on("/query", {**parameters, "q": statement})

    def _pass_on(self, path, parameters, body=None):
        try:
            with urlopen(f"{self._backing_url}{path}?{urlencode(parameters)}", body) as reply:
                return reply.status, reply.read().decode()
        except HTTPError as error:
            return error.code, error.read().decode()
