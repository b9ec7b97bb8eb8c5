"""Print the long runs of docs/accuracy.md: `python -m benchmarks.years DATA`.

DATA has the folders turbines, transformers, waterworks and bearings, of `.csv.xz` files with the time first.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import torch

from benchmarks.tables import show
from benchmarks.years.trials import PLANTS, SWITCHES, UNDESCRIBED, Trials

TABLES = ("plants", "wear", "bearings", "mechanisms")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="of the planted faults' times and order")
    parser.add_argument("--table", action="append", choices=TABLES, help="only this table; repeatable")
    parser.add_argument(
        "--plant",
        action="append",
        choices=PLANTS,
        help="only this plant; repeatable. The table of mechanisms has the described turbines only if they are named",
    )
    parser.add_argument("--off", action="append", choices=SWITCHES, help="only this row of the mechanisms; repeatable")
    parser.add_argument("--rows", type=int, help="only each recording's first rows, for a quick look")
    chosen = parser.parse_args(arguments)
    torch.set_num_threads(1)

    trials = Trials(chosen.data, chosen.seed, chosen.rows)
    tables = chosen.table or (["mechanisms"] if chosen.off else TABLES)
    if "plants" in tables:
        show(trials.plants(chosen.plant or list(PLANTS)))
    if "wear" in tables:
        show(trials.wear())
    if "bearings" in tables:
        show(trials.bearings())
    if "mechanisms" in tables:
        show(trials.mechanisms(chosen.plant or UNDESCRIBED, chosen.off or list(SWITCHES)))


if __name__ == "__main__":
    main()
