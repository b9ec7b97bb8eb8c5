"""A backtest of recordings whose column `anomaly` labels their faults."""

from stream_ad.backtest.labels import Labels
from stream_ad.backtest.plan import BacktestPlan
from stream_ad.backtest.run import backtest
from stream_ad.recordings.reader import read_recordings


def backtest_of(source, configurations, out, **options):
    """Returns the summary. The first of the named configurations says how `source` is read."""
    _, first = configurations[0]
    with read_recordings([source], first, "anomaly") as recordings:
        return backtest(BacktestPlan(recordings, Labels(recordings)), configurations, out, **options)
