"""A backtest of one long recording, file to files, beside river's `MinMaxScaler | HalfSpaceTrees` on rows in memory.

    python -m benchmarks.long_recording [--rows 1000000]

Times are CPU seconds on one core, and the backtest's are of its whole process. It needs Linux, and fails on a miss.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from river import anomaly, preprocessing

SENSORS = 8
PIECE_ROWS = 100_000
START_UP_ROWS = 3000  # enough for a warm-up and some learning
RIVAL_ROWS = 20_000
LEAST_RATIO = 3
MOST_GROWTH = 12
MOST_MB = 1000


def write_recording(path, rows):
    """Correlated sensors at 1 Hz, newest first, with a labelled fault in each piece."""
    random = np.random.default_rng(0)
    mixing = random.normal(size=(3, SENSORS))
    with path.open("wb") as file:
        for end in range(rows, 0, -PIECE_ROWS):
            row = np.arange(max(0, end - PIECE_ROWS), end)[::-1]
            values = 50 + random.normal(size=(len(row), 3)) @ mixing + 0.3 * random.normal(size=(len(row), SENSORS))
            faulty = row % PIECE_ROWS > 0.98 * PIECE_ROWS
            values[faulty, end // PIECE_ROWS % SENSORS] += 3
            times = pl.Series(1_704_067_200_000 + 1000 * row).cast(pl.Datetime("ms"))
            piece = pl.DataFrame(values.round(4)).with_columns(time=times, fault=faulty.astype(int))
            piece.write_csv(file, include_header=end == rows, datetime_format="%Y-%m-%dT%H:%M:%SZ")


def backtest(recording, config):
    """Run the command, and return its CPU seconds and peak megabytes."""
    flags = ["--labels", "fault", "--out", recording.with_suffix(""), *(["--config", config] if config else [])]
    process = subprocess.Popen(
        [sys.executable, "-m", "stream_ad", "backtest", recording, *flags],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    complaints = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"the backtest failed: {complaints}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def rival(recording):
    """River's CPU seconds a row."""
    model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)
    rows = pl.read_csv(recording, n_rows=RIVAL_ROWS).drop("time", "fault").to_dicts()
    start = time.process_time()
    for row in rows:
        model.score_one(row)
        model.learn_one(row)
    return (time.process_time() - start) / len(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--config", help="settings for the backtest")
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    sizes = START_UP_ROWS, options.rows // 10, options.rows
    with tempfile.TemporaryDirectory() as folder:
        tiny, tenth, whole = recordings = [Path(folder, f"pump-{rows}.csv") for rows in sizes]
        for recording, rows in zip(recordings, sizes, strict=True):
            write_recording(recording, rows)
        backtest(tiny, options.config)  # the first run compiles, and keeps the result
        start_s, start_mb = backtest(tiny, options.config)
        tenth_s, _ = backtest(tenth, options.config)
        before_s = rival(whole)
        whole_s, whole_mb = backtest(whole, options.config)
        rival_s = (before_s + rival(whole)) / 2
        rows_scored = json.loads((whole.with_suffix("") / "summary.json").read_text())["metrics"]["rows_scored"]

    ratio = rival_s * options.rows / whole_s
    growth = whole_s / tenth_s
    tenth_us = 1e6 * (tenth_s - start_s) / (options.rows // 10 - START_UP_ROWS)
    whole_us = 1e6 * (whole_s - start_s) / (options.rows - START_UP_ROWS)
    print(f"{options.rows:,} rows of {SENSORS} sensors, newest first; {rows_scored:,} were scored")
    print(f"stream-ad  {options.rows / whole_s:9,.0f} rows/s, in {whole_s:.1f} s of which {start_s:.1f} s start it")
    print(f"river      {1 / rival_s:9,.0f} rows/s")
    print(f"ratio      {ratio:9.1f} (at least {LEAST_RATIO})")
    print(f"growth     {growth:9.1f} times the time of a tenth of the rows (at most {MOST_GROWTH})")
    print(f"each row   {whole_us:9.1f} µs beyond the start, and {tenth_us:.1f} µs in the tenth")
    print(f"memory     {whole_mb - start_mb:9.0f} MB beyond the start's {start_mb:.0f} MB (at most {MOST_MB})")
    if ratio < LEAST_RATIO or growth > MOST_GROWTH or whole_mb - start_mb > MOST_MB:
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
