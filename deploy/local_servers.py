"""Real Kafka brokers and a real InfluxDB on loopback, without Docker. It needs only Python's standard library."""

import hashlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

HOST = "127.0.0.1"
START_S = 180
STOP_S = 30


class ServerError(Exception):
    """A server could not be started."""


class NotInstalled(ServerError):
    """A program is missing, and the message says how to install it."""


def _program(name: str, package: str) -> str:
    if (path := shutil.which(name)) is None:
        raise NotInstalled(f"{name} is not installed; on Debian or Ubuntu: sudo apt-get install {package}")
    return path


def listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection((HOST, port), timeout=1):
        return True
    return False


class Server(ABC):
    """Its data, log and process id live in `folder`, so another process can stop it, and a restart keeps the data."""

    name: str

    def __init__(self, folder: Path, port: int, *, detached: bool = False) -> None:
        self.folder = folder.resolve()
        self.port = port
        self.log = self.folder / "server.log"
        self._detached = detached
        self._pid_file = self.folder / "pid"
        self._process: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def _prepare(self) -> list[str]:
        """Write the configuration, and return the command line."""

    def _ready(self) -> bool:
        return listening(self.port)

    @property
    def pid(self) -> int | None:
        """None unless it is running. After a reboot the recorded id may be another program's."""
        if self._process is not None:
            return self._process.pid if self._process.poll() is None else None
        if not self._pid_file.exists():
            return None
        pid = self._pid_file.read_text()
        command = subprocess.run(["ps", "-ww", "-o", "args=", "-p", pid], capture_output=True, text=True).stdout
        return int(pid) if str(self.folder) in command else None

    def start(self) -> None:
        """Return once it answers."""
        if self.pid is None:
            if listening(self.port):
                raise ServerError(f"cannot start {self.name}: another program listens on {HOST}:{self.port}")
            self.folder.mkdir(parents=True, exist_ok=True)
            with self.log.open("wb") as log:
                self._process = subprocess.Popen(
                    self._prepare(), stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=self._detached
                )
            self._pid_file.write_text(str(self._process.pid))
        deadline = time.monotonic() + START_S
        while not self._ready():
            if self.pid is None or time.monotonic() > deadline:
                self.stop(kill=True)
                raise ServerError(f"{self.name} did not start; {self.log} ends:\n{self.log.read_text()[-2000:]}")
            time.sleep(0.1)

    def stop(self, *, kill: bool = False) -> None:
        """Return once it is gone. With `kill` it gets no chance to tidy up."""
        for request in (signal.SIGKILL,) if kill else (signal.SIGTERM, signal.SIGKILL):
            if (pid := self.pid) is not None:
                os.kill(pid, request)
            deadline = time.monotonic() + STOP_S
            while self.pid is not None and time.monotonic() < deadline:
                time.sleep(0.05)
        self._pid_file.unlink(missing_ok=True)


def kafka_jars() -> Path:
    """The broker's jars, fetched with Maven the first time and kept in the user's cache."""
    pom = Path(__file__).with_name("pom.xml")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stream-ad"
    jars = cache / f"kafka-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
    if not jars.is_dir():
        maven = [_program("mvn", "maven"), "--quiet", "--batch-mode", "dependency:copy-dependencies"]
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as work:
            shutil.copy(pom, work)
            fetch = subprocess.run([*maven, "-DoutputDirectory=jars"], cwd=work, capture_output=True, text=True)
            if fetch.returncode:
                raise ServerError(f"Maven could not fetch Kafka:\n{fetch.stdout[-2000:]}")
            if not jars.is_dir():
                Path(work, "jars").rename(jars)
    return jars


class Kafka(Server):
    """One node that is broker and controller. `properties` add to its configuration, or replace parts of it."""

    name = "Kafka"

    def __init__(
        self,
        folder: Path,
        port: int,
        controller_port: int,
        properties: Mapping[str, object] | None = None,
        *,
        detached: bool = False,
        heap_mb: int = 512,
    ) -> None:
        super().__init__(folder, port, detached=detached)
        self.address = f"{HOST}:{port}"
        self._heap_mb = heap_mb
        self.properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.bootstrap.servers": f"{HOST}:{controller_port}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{HOST}:{controller_port}",
            "log.dirs": self.folder / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
            "share.coordinator.state.topic.replication.factor": 1,
            "share.coordinator.state.topic.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 3000,  # a killed broker cannot register again any sooner
            "log.cleaner.dedupe.buffer.size": 16 * 2**20,
            "num.partitions": 8,
            **(properties or {}),
        }

    def _prepare(self) -> list[str]:
        java = [_program("java", "default-jre-headless maven"), f"-Xmx{self._heap_mb}m", "-XX:+UseSerialGC"]
        java += ["-XX:TieredStopAtLevel=1", "-cp", f"{kafka_jars()}/*"]
        config, logging = self.folder / "server.properties", self.folder / "log4j2.properties"
        config.write_text("".join(f"{key}={value}\n" for key, value in self.properties.items()))
        logging.write_text(
            "appender.out.type=Console\nappender.out.name=out\n"
            "appender.out.layout.type=PatternLayout\nappender.out.layout.pattern=%d %p %m%n\n"
            "rootLogger.level=WARN\nrootLogger.appenderRef.out.ref=out\n"
            "logger.started.name=kafka.server.KafkaRaftServer\nlogger.started.level=INFO\n"
        )
        java.append(f"-Dlog4j2.configurationFile={logging}")
        if not (self.folder / "data" / "meta.properties").exists():
            alone = [] if "controller.quorum.voters" in self.properties else ["--standalone"]
            tool = ["kafka.tools.StorageTool", "format", *alone, "-t", "stream-ad-local-stackA", "-c"]
            formatted = subprocess.run([*java, *tool, str(config)], capture_output=True, text=True)
            if formatted.returncode:
                raise ServerError(f"Kafka, which needs Java 17 or later, failed:\n{formatted.stdout}{formatted.stderr}")
        return [*java, "kafka.Kafka", str(config)]

    def _ready(self) -> bool:
        return "Kafka Server started" in self.log.read_text()


class ReplicatedKafka:
    """Three nodes, each broker and controller. Every partition is on all three, and a write needs two of them.

    `ports` has each node's port for clients and its port for controllers. Any one of `nodes` may be stopped by itself.
    """

    def __init__(
        self, folder: Path, ports: Sequence[tuple[int, int]], properties: Mapping[str, object] | None = None
    ) -> None:
        controllers = [f"{HOST}:{controller_port}" for _, controller_port in ports]
        shared = {
            "controller.quorum.voters": ",".join(f"{node_id}@{each}" for node_id, each in enumerate(controllers, 1)),
            "controller.quorum.bootstrap.servers": ",".join(controllers),
            "default.replication.factor": 3,
            "min.insync.replicas": 2,
            "offsets.topic.replication.factor": 3,
            "offsets.topic.num.partitions": 3,
            "transaction.state.log.replication.factor": 3,
            "transaction.state.log.min.isr": 2,
            "transaction.state.log.num.partitions": 3,
            "leader.imbalance.check.interval.seconds": 5,  # a node that has come back soon leads its partitions again
            **(properties or {}),
        }
        self.nodes = [
            Kafka(folder / f"node-{node_id}", port, controller_port, {"node.id": node_id, **shared}, heap_mb=320)
            for node_id, (port, controller_port) in enumerate(ports, 1)
        ]
        self.address = ",".join(node.address for node in self.nodes)

    def start(self) -> None:
        """Return once all answer. They start together, since none is ready until two have elected a controller."""
        try:
            with ThreadPoolExecutor(len(self.nodes)) as threads:
                list(threads.map(Kafka.start, self.nodes))
        except ServerError:
            self.stop(kill=True)
            raise

    def stop(self, *, kill: bool = False) -> None:
        with ThreadPoolExecutor(len(self.nodes)) as threads:
            list(threads.map(lambda node: node.stop(kill=kill), self.nodes))


class Influx(Server):
    """InfluxDB 1.x. `http` holds further lines for the `[http]` table of its configuration."""

    name = "InfluxDB"

    def __init__(self, folder: Path, port: int, backup_port: int, http: str = "", *, detached: bool = False) -> None:
        super().__init__(folder, port, detached=detached)
        self.url = f"http://{HOST}:{port}"
        self._config = f"""
            reporting-enabled = false  # Debian's spelling
            reporting-disabled = true
            bind-address = "{HOST}:{backup_port}"
            [meta]
            dir = "{self.folder}/meta"
            [data]
            dir = "{self.folder}/data"
            wal-dir = "{self.folder}/wal"
            query-log-enabled = false
            [monitor]
            store-enabled = false
            [http]
            bind-address = "{HOST}:{port}"
            log-enabled = false
            {http}
        """

    def _prepare(self) -> list[str]:
        config = self.folder / "influxdb.conf"
        config.write_text(self._config)
        return [_program("influxd", "influxdb"), "run", "-config", str(config)]
