"""Reruns every benchmark of speed, each in a process of its own. It takes over an hour, and wants an idle machine."""

import subprocess
import sys

import torch

RUNS = [
    "speed",
    "long_recording",
    "long_work",
    "service.draining",
    "service.latency",
    "service.wide_assets",
    "service.holding",
    "service.memory",
    "standalone",
    "writing",
    "long_trends",
    "summarising",
    "console",
    "diagnosis",
    "health.ranking",
    "seen_before --speed",
    "cases",
    "retraining",
    "gpu" if torch.cuda.is_available() else "gpu --device cpu --share 0.1",
]

failed = []
for run in RUNS:
    print(f"\n$ python -m benchmarks.{run}", flush=True)
    if subprocess.run([sys.executable, "-m", *f"benchmarks.{run}".split()], check=False).returncode:
        failed.append(run)
sys.exit(f"failed or missed its target: {', '.join(failed)}" if failed else 0)
