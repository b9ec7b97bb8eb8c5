"""Rows per CPU second of the Monitor at its default settings, on one core.

    python -m benchmarks.speed [river] [features] [scale] [plant] [mixed] [--assets 1000]

What is compared takes turns, so that both meet the same machine, over whole cycles of learning.
Each part gives the goals that it missed, and any of them makes the command fail.
"""

import argparse
import sys
import tempfile
import time

import numpy as np
import torch
from river import anomaly, preprocessing

from benchmarks.speed.fleets import SETTLED, YOUNG, Fleet, healthy, switching
from stream_ad.patterns.fit import fit
from stream_ad.patterns.sample import Sample

TURN = 64  # calls in a turn
RIVAL_ROWS = 1500  # in a turn
LEAST_RATIO = {8: 10, 52: 4}  # to river, by the number of sensors
MOST_GROWTH, MOST_KB, LEAST_SHARE = 12, 256, 0.5
PLANT_ASSETS, LEAST_PLANT_SHARE = 600, 0.6
PLANT_FACTORS = (1.0, 1.1, 1.25, 1.5, 2.0)


def evenly(fleet):
    return lambda _: (fleet.run(np.ones(len(fleet.names), np.int64)), len(fleet.names))


def in_turns(calls, *contestants):
    """The rows a second of each. A contestant takes a call's number, and gives its seconds and rows."""
    totals = np.zeros((len(contestants), 2))
    for first in range(0, calls, TURN):
        for total, contestant in zip(totals, contestants, strict=True):
            total += np.sum([contestant(call) for call in range(first, first + TURN)], axis=0)
    return totals[:, 1] / totals[:, 0]


def half_space_trees(sensors):
    """river watches one asset, which keeps its model in the cache."""
    rival, names = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0), [f"s{n}" for n in range(sensors)]
    rows = [dict(zip(names, row, strict=True)) for row in healthy(RIVAL_ROWS, sensors, 0).tolist()]

    def turn(call):
        start = time.process_time()
        for row in () if call % TURN else rows:
            rival.score_one(row)
            rival.learn_one(row)
        return time.process_time() - start, 0 if call % TURN else len(rows)

    turn(0)
    return turn


def river(assets):
    print(f"{assets:,} assets, one row each per call, beside MinMaxScaler | HalfSpaceTrees")
    for sensors, originals in ((8, 64), (52, 16)):
        fleet, rival = Fleet([sensors] * originals, assets), half_space_trees(sensors)
        print(f"  {sensors} sensors; the warm-up's fit takes {1000 * fleet.warmup_s:.0f} ms an asset")
        for stage, age, calls in (("young", YOUNG, 512), ("settled", SETTLED, 1024)):
            fleet.age(age)
            before = fleet.training_steps()
            ours, theirs = in_turns(calls, evenly(fleet), rival)
            steps = fleet.training_steps() - before
            print(f"    {stage:8}{ours:9,.0f} against {theirs:7,.0f} rows/s: {ours / theirs:5.1f}×   {steps:,} steps")
            if ours / theirs < LEAST_RATIO[sensors]:
                yield f"{LEAST_RATIO[sensors]} times river for {stage} assets of {sensors} sensors"


def features(assets):
    """Three operating modes, an off condition, and the fleet's patterns as a fourth learner."""
    names, sensors = tuple(map(str, range(20))), tuple(f"sensor-{number}" for number in range(8))
    patterns = fit(Sample(names, sensors, (), [switching(800, 8, seed) for seed in range(20)])).patterns
    with tempfile.TemporaryDirectory() as folder:
        patterns.save(file := f"{folder}/fleet.patterns")
        fleet = Fleet([8] * 64, assets, values=switching, patterns=file, off_when="sensor-0 < 5")
    fleet.age(SETTLED)
    ours, theirs = in_turns(1024, evenly(fleet), half_space_trees(8))
    print(f"with 3 modes, off_when and {len(patterns.means)} patterns: {ours:,.0f} rows/s, {ours / theirs:.1f}× river")
    return ()


def scale(assets):
    fleets = [Fleet([8] * 64, size) for size in (assets, 10 * assets)]
    for fleet in fleets:
        fleet.age(YOUNG)
    few, many = in_turns(256, *map(evenly, fleets))
    growth, kb = 10 * few / many, len(fleets[0].monitor.snapshot(fleets[0].names[:1])) / 1000
    print(f"ten times the assets: {growth:.1f} times the time ({few:,.0f} and {many:,.0f} rows/s)")
    print(f"an asset of 8 sensors holds {kb:.0f} kB")
    if growth > MOST_GROWTH:
        yield f"{MOST_GROWTH} times the time for ten times the assets"
    if kb > MOST_KB:
        yield f"{MOST_KB} kB an asset"


def plant(_):
    """13 sensor counts and 5 limit factors, beside alike assets with as many sensors on average."""
    for widths in (range(4, 17), range(4, 53, 4)):
        average = sum(widths) // len(widths)
        alike = Fleet([average] * 26, PLANT_ASSETS)
        various = Fleet([*widths] * 2, PLANT_ASSETS, factors=PLANT_FACTORS)
        print(f"{PLANT_ASSETS} assets of {widths[0]} to {widths[-1]} sensors and 5 factors, beside {average} sensors")
        for stage, age, calls in (("young", YOUNG, 512), ("settled", SETTLED, 1024)):
            alike.age(age)
            various.age(age)
            theirs, ours = in_turns(calls, evenly(alike), evenly(various))
            print(f"    {stage:8}{ours:9,.0f} against {theirs:7,.0f} rows/s: {ours / theirs:.2f} of the speed")
            if ours / theirs < LEAST_PLANT_SHARE:
                yield f"{LEAST_PLANT_SHARE} of the speed for {stage} assets of {widths[0]} to {widths[-1]} sensors"


def mixed(assets):
    """3 to 52 sensors, and a period of its own between ½ and 2 calls for each asset, beside 28 sensors in step."""
    random = np.random.default_rng(0)
    even, uneven = Fleet([28] * 32, assets), Fleet(range(3, 53), assets)
    rates, phases = 2 ** random.uniform(-1, 1, assets), random.random(assets)

    def unevenly(call):
        counts = (np.floor(phases + rates * (call + 1)) - np.floor(phases + rates * call)).astype(np.int64)
        return uneven.run(counts), counts.sum()

    for fleet in (even, uneven):
        fleet.age(SETTLED)
    uneven.run(random.integers(1024, size=assets))  # so that copies do not learn together
    alike, various = in_turns(1024, evenly(even), unevenly)
    print(
        f"50 sensor counts at uneven times: {various / alike:.2f} of the speed ({various:,.0f} and {alike:,.0f} rows/s)"
    )
    if various / alike < LEAST_SHARE:
        yield f"{LEAST_SHARE} of the speed with 50 sensor counts"


def main(arguments=None):
    parts = {part.__name__: part for part in (river, features, scale, plant, mixed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--assets", type=int, default=1000)
    given = parser.parse_args(arguments)
    torch.set_num_threads(1)
    Fleet([3], 1).age(YOUNG)  # loads the compiled loops
    missed = [goal for name in given.parts or parts for goal in parts[name](given.assets)]
    sys.exit(f"MISSED: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
