"""Tests the CUDA path, and then measures it.

    python -m benchmarks.gpu
    python -m benchmarks.gpu --device cpu --share 0.1   # without a card: the host's part, and so a card's ceiling

Times are wall-clock seconds, with the card synchronised.
"""

import argparse
import subprocess
import sys
import time

import numpy as np
import torch
from torch import nn

from benchmarks.speed.fleets import YOUNG, Fleet
from stream_ad.learners.rcae.autoencoder import BUFFER, ONLINE_RATE
from stream_ad.learners.rcae.convolution import WINDOW, Convolution
from stream_ad.learners.rcae.mini_batches import BATCH, DECAY, MiniBatchTrainer
from stream_ad.learners.rcae.robust_training import Trainee
from stream_ad.settings.monitor import AutoencoderSettings

SENSORS = 32


def clock():
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def timed(step, repeats):
    step()
    start = clock()
    for _ in range(repeats):
        step()
    return (clock() - start) / repeats


def bandwidth(device):
    """Bytes a second, read and written, in a large copy."""
    source = torch.zeros(2**26, device=device)
    target = torch.empty_like(source)
    return 2 * source.nbytes / timed(lambda: target.copy_(source), 10)


def training(device, assets):
    """One robust training step for each asset: the product's, and a loop over modules of the same shape."""
    network, slots = Convolution(SENSORS), torch.arange(assets, device=device)
    windows = torch.randn(assets, BUFFER, WINDOW, SENSORS, device=device)
    sparse_noise = torch.zeros_like(windows)
    thresholds = torch.full((assets,), AutoencoderSettings().noise_threshold, device=device)
    trainer = MiniBatchTrainer(network, torch.zeros_like(slots), thresholds)
    trainee = Trainee.start(network.initial_weights(0).repeat(assets, 1).to(device))
    ours = timed(lambda: trainer.step(trainee, windows, sparse_noise, slots, ONLINE_RATE), 20)

    hidden, code = network.hidden, network.code

    def module():
        encoder = nn.ReplicationPad1d((WINDOW - 1, 0)), nn.Conv1d(SENSORS, hidden, WINDOW), nn.SiLU()
        rest = nn.Conv1d(hidden, code, 1), nn.Conv1d(code, hidden, 1), nn.SiLU(), nn.Conv1d(hidden, SENSORS, 1)
        return nn.Sequential(*encoder, *rest).to(device)

    modules = [module() for _ in range(assets)]
    optimisers = [torch.optim.Adam(each.parameters(), ONLINE_RATE, weight_decay=DECAY) for each in modules]
    batches = windows[:, :BATCH].mT.contiguous()
    noises = torch.zeros_like(batches)

    def loop():
        for network, optimiser, batch, noise in zip(modules, optimisers, batches, noises, strict=True):
            optimiser.zero_grad()
            clean = batch - noise
            rebuilt = network(clean)
            ((rebuilt - clean).square().sum() / BATCH).backward()
            optimiser.step()
            noise.copy_(nn.functional.softshrink(batch - rebuilt.detach(), 0.5))

    theirs = timed(loop, 3)
    floor = (6 * trainee.weights.nbytes + 3 * batches.nbytes) / bandwidth(device)  # θ and Adam's two, X, and N
    print(f"training, {assets:,} assets of {SENSORS} sensors: {1000 * ours:.2f} ms a step")
    print(f"  {theirs / ours:.0f} times as fast as a loop of modules; {ours / floor:.1f} times the bandwidth's floor")


def monitor(device, assets):
    """Over one cycle of learning."""
    seconds, ones = {}, np.ones(assets, np.int64)
    for where in dict.fromkeys(["cpu", device.type]):
        fleet = Fleet([SENSORS] * 16, assets, where)
        fleet.age(YOUNG)
        fleet.run(ones)
        [cohort] = fleet.cohorts()
        ensemble, inside, before = cohort.ensemble, [], fleet.training_steps()
        for name in ("score", "learn"):
            setattr(ensemble, name, stopwatch(getattr(ensemble, name), inside))
        seconds[where] = sum(fleet.run(ones, clock) for _ in range(256))
        print(f"Monitor on {where}, {assets:,} × {SENSORS} sensors: {256 * assets / seconds[where]:,.0f} rows/s")
        host = 1 - sum(inside) / seconds[where]
        print(f"  {fleet.training_steps() - before:,} training steps; {host:.0%} of the time is outside the learners")
    t2, rcae = cohort.parts["component.t2"], cohort.parts["component.rcae"]
    read = [t2.whitener, t2.blame, t2.regression, rcae.kernel_0, rcae.kernel_1, rcae.kernel_2, rcae.kernel_3]
    floor = 256 * assets * sum(matrices[0].nbytes for matrices in read) / bandwidth(device)
    print(f"  {seconds['cpu'] / seconds[device.type]:.1f} × one core; {seconds[device.type] / floor:.0f} × the floor")


def stopwatch(step, laps):
    def call(*arguments):
        start = clock()
        result = step(*arguments)
        laps.append(clock() - start)
        return result

    return call


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--share", type=float, default=1, help="of the usual numbers of assets")
    given = parser.parse_args(arguments)
    if given.device == "cuda":
        if not torch.cuda.is_available():
            sys.exit("torch finds no CUDA card, so nothing was tested or measured")
        print(torch.cuda.get_device_name())
        subprocess.run([sys.executable, "-m", "pytest", "tests/learners", "tests/monitor", "-k", "cuda"], check=True)
    torch.set_num_threads(1)
    training(torch.device(given.device), round(1024 * given.share))
    monitor(torch.device(given.device), round(10_000 * given.share))


if __name__ == "__main__":
    main()
