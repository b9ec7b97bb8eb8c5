"""Draws each asset's mini-batches from its own random stream, and trains on them."""

from functools import lru_cache

import torch
from torch import Tensor

from stream_ad.abandoning import stop_if_abandoned
from stream_ad.learners.rcae.robust_training import Network, Trainee, train_step

BATCH = 32  # windows in a mini-batch
DECAY = 2e-4  # μ, the penalty on the weights
_DRAWS = 65_521  # a prime, so that a table of random numbers repeats late


class MiniBatchTrainer:
    """Takes training steps for some assets, given the `[asset]` seeds and noise thresholds of their settings."""

    def __init__(self, network: Network, seeds: Tensor, noise_thresholds: Tensor) -> None:
        self._network = network
        self._noise_thresholds = noise_thresholds[:, None, None, None]
        self._assets_by_seed = {seed: (seeds == seed).nonzero()[:, 0] for seed in set(seeds.tolist())}

    def step(self, trainee: Trainee, windows: Tensor, noise: Tensor, places: Tensor, rate: float) -> Trainee:
        """One step for each asset, on some of its `windows[place]`. Their N is renewed in `noise`."""
        stop_if_abandoned()
        drawn = places[:, None], self._draw(trainee.steps, windows.shape[1])
        trainee, renewed = train_step(
            self._network, trainee, windows[drawn].float(), noise[drawn].float(), self.threshold, rate, DECAY
        )
        noise[drawn] = renewed.to(noise.dtype)
        return trainee

    def _draw(self, steps: Tensor, windows: int) -> Tensor:
        """`[asset, sample]`: one window from each of equal stretches, so that none is drawn twice."""
        samples = min(BATCH, windows)
        stretch = torch.arange(samples, device=steps.device)
        start = stretch * windows // samples
        end = (stretch + 1) * windows // samples
        positions = (steps[:, None] * BATCH + stretch) % _DRAWS
        draws = torch.empty_like(positions)
        for seed, assets in self._assets_by_seed.items():
            draws[assets] = _random_table(seed, steps.device)[positions[assets]]
        return start + draws % (end - start)

    def threshold(self, residuals: Tensor) -> Tensor:
        """λ/2 follows the size of each sensor's residuals; a fixed one is either idle or stalls the learning."""
        typical = residuals.abs().sqrt().mean((1, 2), keepdim=True).square() / 0.676  # σ, if they are normal
        return self._noise_thresholds * (typical + 0.05)


@lru_cache(maxsize=8)
def _random_table(seed: int, device: torch.device) -> Tensor:
    """An asset reads it at its own count of steps, which makes its random stream."""
    return torch.randint(2**31, (_DRAWS,), generator=torch.Generator().manual_seed(seed)).to(device)
