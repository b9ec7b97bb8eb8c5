"""The robust autoencoder's objective and training step, for any network over stacked weights.

Chalapathy, Menon and Chawla (2017) minimise ‖X − (X̂(θ) + N)‖² + (μ/2)‖θ‖² + λ‖N‖₁, where the sparse N takes up
gross errors so that the network need not learn them.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

Network = Callable[[Tensor, Tensor], Tensor]  # ([model, weight], [model, sample, ...]) to a reconstruction
Threshold = Callable[[Tensor], Tensor | float]  # from the residuals X − X̂ to λ/2; infinity switches N off


class Trainee(NamedTuple):
    """Independent models with their Adam state."""

    weights: Tensor  # [model, weight]
    momentum: Tensor  # [model, weight]
    energy: Tensor  # [model, weight]
    steps: Tensor  # [model]

    @classmethod
    def start(cls, weights: Tensor) -> "Trainee":
        steps = torch.zeros(len(weights), dtype=torch.int64, device=weights.device)
        return cls(weights, torch.zeros_like(weights), torch.zeros_like(weights), steps)


def soft_threshold(residuals: Tensor, threshold: Tensor | float) -> Tensor:
    """The N that minimises ‖residuals − N‖² + λ‖N‖₁, for a threshold of λ/2."""
    return residuals.sign() * (residuals.abs() - threshold).clamp(min=0)


def train_step(
    network: Network, trainee: Trainee, batch: Tensor, noise: Tensor, threshold: Threshold, rate: float, decay: float
) -> tuple[Trainee, Tensor]:
    """One Adam step on θ for the mini-batch `[model, sample, ...]` with its N, which is returned renewed.

    The encoder is fed X − N. `decay` is μ, against the error of one sample.
    """
    clean = batch - noise
    with torch.enable_grad():
        weights = trainee.weights.detach().requires_grad_()
        rebuilt = network(weights, clean)
        # The loss is a sum over models, so that each gets the gradient that it would get alone.
        loss = (rebuilt - clean).square().sum() / batch.shape[1]
    [gradient] = torch.autograd.grad(loss, weights)
    gradient.add_(trainee.weights, alpha=decay)

    steps = trainee.steps + 1
    momentum = torch.lerp(trainee.momentum, gradient, 0.1)
    energy = torch.lerp(trainee.energy, gradient.square(), 0.01)
    stride = (rate * (1 - 0.99 ** steps.double()).sqrt() / (1 - 0.9 ** steps.double())).to(gradient.dtype)
    # The large epsilon keeps rounding errors in a vanishing gradient from being blown up to full steps.
    updated = trainee.weights - stride[:, None] * momentum / (energy.sqrt() + 1e-4)
    residuals = batch - rebuilt.detach()
    return Trainee(updated, momentum, energy, steps), soft_threshold(residuals, threshold(residuals))
