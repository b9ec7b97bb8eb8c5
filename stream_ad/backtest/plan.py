"""What a backtest is given, apart from the settings that it tries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from stream_ad.alarms.commands import Command
from stream_ad.backtest.failures import LoggedFailures
from stream_ad.backtest.labels import Labels
from stream_ad.backtest.models import TriedModels
from stream_ad.recordings.recordings import Recordings

CALL_CELLS = 500_000


@dataclass(frozen=True)
class BacktestPlan:
    """What the trials of one backtest have in common."""

    recordings: Recordings
    labels: Labels
    commands: Mapping[str, Sequence[Command]] = field(default_factory=dict)  # by asset, in order of `issued_ms`
    accept_after_ms: int | None = None  # how long an alarm stands before it is accepted as normal
    call_cells: int = CALL_CELLS  # the most values in one call of the Monitor
    failures: LoggedFailures | None = None
    models: TriedModels | None = None
