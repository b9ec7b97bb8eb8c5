"""What one Monitor that never stops makes of a log. It shares no code with the scorer."""

import math
from collections import Counter, deque

from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.readings import Tick, Window, decode, to_readings
from stream_ad.monitoring.monitor import Monitor
from stream_ad.results import Status


def points_of(batch):
    """((asset, time), (status, alarm, score)) for each row that is to be stored."""
    columns = (batch.owner, batch.times_ms, batch.status, batch.alarm, batch.score)
    for owner, time_ms, status, alarm, score in zip(*(column.tolist() for column in columns), strict=True):
        if not Status(status).set_aside:
            yield (batch.assets[owner], time_ms), (Status(status).name, alarm, None if math.isnan(score) else score)


def late_rows_of(batch):
    """(asset, time) for each row that came too late to be scored."""
    is_late = batch.status == Status.late
    owners, times_ms = batch.owner[is_late].tolist(), batch.times_ms[is_late].tolist()
    return [(batch.assets[owner], time_ms) for owner, time_ms in zip(owners, times_ms, strict=True)]


class UndisturbedRun:
    """Reads a log, given as its records by partition, and keeps the points and transitions that come of it."""

    def __init__(self, log, settings):
        self.points = {}
        self.late = Counter()
        self.transitions = []
        self.unreadable = 0  # records
        self._monitor = Monitor(settings, reorder=True)
        self._assets = {partition: {} for partition in log}  # as ordered sets
        self._pieces = {}  # of models, by their command's id and then by their index
        queues = {partition: deque(self._decoded(records, settings.limits)) for partition, records in log.items()}
        while any(queues.values()):
            windows = [window for partition, queue in queues.items() for window in self._next_windows(partition, queue)]
            if windows:
                self._keep(self._monitor.process(to_readings(*zip(*windows, strict=True))))

    def _decoded(self, records, limits):
        for record in records:
            try:
                yield decode(record.value, limits), record.time_ms
            except Unreadable:
                self.unreadable += 1

    def _next_windows(self, partition, queue):
        """Act on the ticks and commands at the front of a queue, and take the windows that follow them."""
        assets = self._assets[partition]
        while queue and not isinstance(queue[0][0], Window):
            entry, clock_ms = queue.popleft()
            if isinstance(entry, Tick):
                self._keep(self._monitor.release(clock_ms, assets))
                self.transitions += self._monitor.tick(clock_ms, assets)
            elif not entry.of_case:
                self._apply(entry, clock_ms)
                assets[entry.claimed().asset] = None
        while queue and isinstance(queue[0][0], Window):
            assets[queue[0][0].asset] = None
            yield queue.popleft()

    def _apply(self, signed, clock_ms):
        """A deployment applies once all its pieces have come."""
        command, model = signed.claimed(), None
        if signed.piece:
            pieces = self._pieces.setdefault(command.id, {})
            pieces[signed.piece.index] = signed.piece.data
            if len(pieces) < signed.piece.count:
                return
            model = b"".join(pieces[index] for index in sorted(pieces))
        self.transitions += self._monitor.apply(command, clock_ms, model)

    def _keep(self, results):
        self.points.update(point for scored in results.scores for point in points_of(scored))
        self.late.update(row for scored in results.scores for row in late_rows_of(scored))
        self.transitions += results.transitions
