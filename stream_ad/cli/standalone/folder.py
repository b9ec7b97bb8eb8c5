"""The data folder of the single-machine mode: its files, its command secret, and who may run services on it."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout
from pydantic import SecretStr

from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings

if TYPE_CHECKING:
    from stream_ad.broker.embedded import EmbeddedBroker
    from stream_ad.storage.sqlite import SqliteStore

_SHORTEST_SECRET = 16  # as for `scorer.command_secret`


class DataFolder:
    """Holds all that `stream-ad standalone` keeps. Whoever may write in it can do all that an engineer can."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._log = path / "log.sqlite"
        self._history = path / "history.sqlite"
        self._secret = path / "command-secret"

    @property
    def has_log(self) -> bool:
        with self._wording_failures():
            return self._log.exists()

    def require(self) -> None:
        """Raise unless services have run here, so that a mistyped path is not taken for an empty plant."""
        if not self.has_log:
            raise StreamAdError(f"{self.path} has no log; is it the folder of `stream-ad standalone`?")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the only process that runs services on the folder, which is made if absent. A crash ends the claim too."""
        with self._wording_failures():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = FileLock(self.path / "running.lock", blocking=False, thread_local=False)
            try:
                lock.acquire()
            except Timeout as error:
                raise StreamAdError(f"another stream-ad is running on {self.path}; stop it first") from error
        try:
            yield
        finally:
            lock.release()

    def open_log(self, settings: Settings) -> "EmbeddedBroker":
        from stream_ad.broker.embedded import EmbeddedBroker

        return EmbeddedBroker(self._log, size_bytes=settings.standalone.log_mb * 1_000_000)

    def open_store(self, settings: Settings) -> "SqliteStore":
        from stream_ad.storage.sqlite import SqliteStore

        return SqliteStore(self._history, max_rows=settings.standalone.history_rows)

    def make_secret(self) -> None:
        """Write a command secret that only this login can read, unless there is one. Claim the folder first."""
        unfinished = self._secret.with_suffix(".new")
        with self._wording_failures():
            if self._secret.exists():
                return
            unfinished.unlink(missing_ok=True)
            unfinished.touch(mode=0o600)
            with unfinished.open("w", encoding="ascii") as file:
                print(secrets.token_hex(), file=file, flush=True)
                os.fsync(file.fileno())
            unfinished.replace(self._secret)

    def named_in(self, settings: Settings) -> Settings:
        """The settings with this folder, and with its command secret if they have none and this login may read it."""
        standalone = settings.standalone.model_copy(update={"data": self.path})
        settings = settings.model_copy(update={"standalone": standalone})
        if settings.scorer.command_secret is not None or not os.access(self._secret, os.R_OK):
            return settings
        with self._wording_failures():
            secret = self._secret.read_text(encoding="utf-8", errors="replace").strip()
        if len(secret) < _SHORTEST_SECRET:
            raise StreamAdError(f"{self._secret} is damaged; delete it, and `stream-ad standalone` makes another")
        scorer = settings.scorer.model_copy(update={"command_secret": SecretStr(secret)})
        return settings.model_copy(update={"scorer": scorer})

    @contextmanager
    def _wording_failures(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StreamAdError(f"cannot use the folder {self.path}: {error.strerror}") from error
