"""Everything that the console knows, shared by the threads that read the log and those that answer requests."""

import secrets
from collections.abc import Sequence

from pydantic import SecretStr

from stream_ad.alarms.commands import Command
from stream_ad.broker.interface import Broker
from stream_ad.broker.sending import case_messages, command_messages
from stream_ad.cases.records import CaseChange
from stream_ad.console.cases.log import CaseLog
from stream_ad.console.cases.pending import PendingCaseChanges
from stream_ad.console.degradation.ranking import DegradationRanking
from stream_ad.console.engineering.jobs import ModelJobs
from stream_ad.console.history.journal import AlarmHistory
from stream_ad.console.live.commands import PendingCommands
from stream_ad.console.live.health import HeartbeatTracker
from stream_ad.console.live.plant import PlantView
from stream_ad.console.seen_before.search import FaultSearch
from stream_ad.errors import StreamAdError
from stream_ad.plant_tree import PlantTree
from stream_ad.settings import Settings
from stream_ad.storage.store import Store

_HOW_TO_SET_THE_SECRET = (
    "Set STREAM_AD_SCORER__COMMAND_SECRET to the same 16 or more characters, such as those that "
    "`openssl rand -hex 16` prints, for both `stream-ad run` and `stream-ad console`, and restart them."
)
CONSOLE_HAS_NO_SECRET = f"Alarms cannot be acted on: this console has no command secret. {_HOW_TO_SET_THE_SECRET}"
SCORER_HAS_NO_SECRET = f"Alarms cannot be acted on: a scorer has no command secret. {_HOW_TO_SET_THE_SECRET}"


class ConsoleState:
    """The parts that `LogFollower` fills and the API reads. Each is safe to use from any thread."""

    def __init__(self, broker: Broker, store: Store, settings: Settings) -> None:
        self.broker = broker
        self.store = store
        self.settings = settings
        self.tree = PlantTree(settings.plant)
        self.plant = PlantView(self.tree)
        self.history = AlarmHistory(store, self.tree)
        self.cases = CaseLog(broker)
        self.fault_search = FaultSearch(store, self.tree, self.cases)
        self.case_changes = PendingCaseChanges(self.cases.book, self._send_case_change)
        self.degradation = DegradationRanking(store)
        self.model_jobs = ModelJobs()
        self.commands = PendingCommands(self._send)
        self.heartbeats = HeartbeatTracker(broker.partitions, settings.console.stale_after_s)
        if settings.standalone.data:
            self.heartbeats.remedy = "After a start, that can take a minute."
        self._secret = settings.scorer.command_secret
        self._run_id = secrets.token_hex(4)

    @property
    def version(self) -> str:
        """A text that changes whenever an alarm, an action or a case does, and when the console restarts."""
        parts = (self.plant, self.history, self.commands, self.cases.book, self.case_changes)
        return ".".join([self._run_id, *(str(part.version) for part in parts)])

    @property
    def cannot_act(self) -> str | None:
        """Why no operator's action would be taken, and the remedy; `None` if all is well."""
        if self._secret is None:
            return CONSOLE_HAS_NO_SECRET
        return None if self.heartbeats.takes_commands else SCORER_HAS_NO_SECRET

    def _send(self, commands: Sequence[Command]) -> None:
        self.broker.send(command_messages(commands, self._require_secret()))

    def _send_case_change(self, change: CaseChange) -> None:
        (message,) = case_messages([change], self._require_secret())
        if len(message.value or b"") > self.settings.limits.message_bytes:
            raise StreamAdError("This change is larger than limits.message_bytes. Add fewer alarms at a time.")
        self.broker.send([message])

    def _require_secret(self) -> SecretStr:
        if self._secret is None:
            raise StreamAdError(CONSOLE_HAS_NO_SECRET)
        return self._secret
