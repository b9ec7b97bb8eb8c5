"""`stream-ad run` in processes of its own."""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.servers import free_port

_FORKS = multiprocessing.get_context("forkserver")


@contextmanager
def suspended(*pids):
    """These processes stand still meanwhile, as on a host that has hung."""
    try:
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


class ServiceProcess:
    """`stream-ad run` with these arguments, and with its endpoints on a free port. Its output goes to `log`."""

    def __init__(self, log: Path, *arguments, environment=None, module="stream_ad"):
        self.log = log
        log.touch()
        self.port = free_port()
        self.process = self._start(module, ["run", "--metrics-port", str(self.port), *map(str, arguments)], environment)

    def _start(self, module, arguments, environment):
        with self.log.open("ab") as output:
            command = [sys.executable, "-m", module, *arguments]
            root = Path(__file__).parents[2]
            return subprocess.Popen(command, stdout=output, stderr=output, env=environment, cwd=root)

    def get(self, path):
        with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=30) as answer:
            return answer.read().decode()

    def ready(self):
        assert self.process.poll() is None, f"it ended by itself:\n{self.log.read_text()[-3000:]}"
        with suppress(OSError):
            return bool(self.get("/readyz"))
        return False

    def stop(self):
        """Send SIGTERM, which must end it cleanly."""
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log.read_text()[-3000:]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class ForkedServiceProcess(ServiceProcess):
    """A `ServiceProcess` that is forked, which saves the seconds that a new interpreter spends on its imports."""

    def _start(self, module, arguments, environment):
        _FORKS.set_forkserver_preload(["benchmarks.faults.loaded"])
        process = _PopenLikeFork(target=_main, args=(self.log, module, arguments, environment), daemon=True)
        process.start()
        return process


class _PopenLikeFork(_FORKS.Process):
    """A forked process with the methods of `subprocess.Popen` that `ServiceProcess` uses."""

    def poll(self):
        return self.exitcode

    def wait(self, timeout=None):
        self.join(timeout)
        return self.exitcode


def _main(log, module, arguments, environment):
    """In the forked process, do what `python -m module arguments` would."""
    with log.open("ab") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
    os.environ.update(environment)
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__")
