"""A long-running command ends at Ctrl-C."""

import signal
import subprocess
import sys
import time

WAITING_WITH_POLARS = """
from stream_ad.cli.running import until_stopped

with until_stopped() as stop:
    import polars

    print("waiting", flush=True)
    stop.wait()
"""


def test_also_once_a_table_has_been_read():
    with subprocess.Popen([sys.executable, "-c", WAITING_WITH_POLARS], stdout=subprocess.PIPE) as command:
        try:
            command.stdout.readline()
            time.sleep(0.2)  # so that the signal finds it in the wait
            command.send_signal(signal.SIGINT)
            assert command.wait(60) == 0
        finally:
            command.kill()
