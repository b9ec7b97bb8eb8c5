"""Print the tables of docs/health.md: `python -m benchmarks.health [DATA]`.

DATA has the folders turbines, transformers, bearings and failures. Without it, only generated machines are tried.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import torch

from benchmarks.health import trials
from benchmarks.health.generated import KINDS
from benchmarks.tables import show


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--machines", type=int, default=30, help="that are generated of each kind; 0 for none")
    parser.add_argument("--kind", action="append", choices=KINDS, help="only this kind of wear; repeatable")
    chosen = parser.parse_args(arguments)
    torch.set_num_threads(1)

    for kind in (chosen.kind or KINDS) if chosen.machines else ():
        show([{"generated wear": kind} | trials.generated_row(kind, range(chosen.machines))])
    if chosen.data:
        show(trials.recorded_forecasts(chosen.data))
        show(trials.recorded_false_trends(chosen.data))
        show(trials.lost_power(chosen.data))


if __name__ == "__main__":
    main()
