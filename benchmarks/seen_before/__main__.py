"""Prints the tables of docs/seen-before.md, and fails if the nearest fault is of another kind too often."""

import argparse
import sys
from pathlib import Path

from benchmarks.seen_before.faults import simulated, water_pump
from benchmarks.seen_before.measures import figures, searches, share_right
from benchmarks.seen_before.speed import speed
from benchmarks.tables import show

HELD_OUT_SEEDS = range(100, 110)  # the likeness was designed on the seeds 0 and 1
TARGET = 0.9

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, help="a folder that holds skab/, to measure on that too")
parser.add_argument("--speed", action="store_true", help="time the search instead")
arguments = parser.parse_args()
if arguments.speed:
    show([speed()])
    sys.exit()

journals = {"simulator": [simulated(seed) for seed in HELD_OUT_SEEDS]}
if arguments.data:
    journals["SKAB"] = [water_pump(arguments.data)]
found = {
    (name, moment): [search for journal in of_set for search in searches(journal, moment)]
    for name, of_set in journals.items()
    for moment in ("raised", "cleared")
}
show([{"faults": name, "asked when": moment, **figures(each)} for (name, moment), each in found.items()])
worst = min(share_right(each) for (name, _), each in found.items() if name == "simulator")
sys.exit(0 if worst >= TARGET else f"the target of {TARGET:.0%} is missed")
