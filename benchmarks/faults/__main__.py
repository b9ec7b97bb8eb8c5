"""Apply seeded faults to 2 or 3 scorers, a writer, their servers and their data, and judge what comes of it."""

import argparse
import itertools
import os
import random
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.faults.harness import Trial, run
from benchmarks.faults.installation import FAULTS
from benchmarks.faults.troubles import TROUBLES
from tests.servers import CLIENTS, new_influx, new_kafka, new_replicated_kafka, running

MIX = FAULTS | dict.fromkeys(TROUBLES, 2) | {"clock_set_back": 3, "clock_set_ahead": 3}  # sixty in all
_TROUBLES_BEGIN_BY = 0.5  # of a trial, so that they end with it


def plan(count, only, chance):
    """So many faults in the proportions of `MIX`, or of these names in turn, in a random order."""
    names = list(itertools.islice(itertools.cycle(only or Counter(MIX).elements()), count))
    return sorted(names, key=lambda name: chance.uniform(0, _TROUBLES_BEGIN_BY if name in TROUBLES else 1))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--faults", type=int, default=sum(MIX.values()))
    parser.add_argument("--only", nargs="+", choices=MIX, metavar="FAULT", help=f"of these: {', '.join(MIX)}")
    parser.add_argument("--brokers", type=int, choices=(1, 3), default=3)
    parser.add_argument("--assets", type=int, default=100)
    parser.add_argument("--client", choices=CLIENTS, default=CLIENTS[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--overlap", type=float, default=0.5, help="the chance that a fault precedes recovery")
    parser.add_argument("--commit-first", action="store_true", help="plant a bug, which must make the run fail")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the logs and the servers' data here")
    arguments = parser.parse_args()

    faults = plan(arguments.faults, arguments.only, random.Random(arguments.seed))
    module = "benchmarks.faults.commit_first" if arguments.commit_first else "stream_ad"
    trial = Trial(
        faults,
        seed=arguments.seed,
        assets=arguments.assets,
        overlap=arguments.overlap,
        client=arguments.client,
        scorer_module=module,
    )
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.keep or Path(temporary)).resolve()
        new_servers = new_kafka if arguments.brokers == 1 else new_replicated_kafka
        kafka = new_servers(folder / "kafka", {"auto.create.topics.enable": "false"})
        with running(kafka), running(new_influx(folder / "influx")) as influx:
            verdict, delays = run(trial, folder, kafka, influx, "faults")

    print(f"\n{'fault, alone':26}{'count':>6}{'median':>9}{'worst':>9}   (the longest delay in each, in seconds)")
    for name, worst in sorted(delays.items()):
        print(f"{name:26}{len(worst):6}{statistics.median(worst):9.1f}{max(worst):9.1f}")
    print(f"load average over the last 15 minutes: {os.getloadavg()[2]:.1f} on {os.cpu_count()} cores")
    print(f"\n{len(faults)} faults, {verdict.points:,} points, {verdict.transitions:,} transitions")
    print(f"largest difference of a score: {verdict.largest_difference:.2g}")
    print(verdict.account())
    sys.exit(0 if verdict.passed else "FAILED")


if __name__ == "__main__":
    main()
