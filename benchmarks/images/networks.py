"""Autoencoders of square grey images, trained by the product's own step."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from stream_ad.learners.rcae.robust_training import Trainee, train_step

BATCH = 32


@dataclass(frozen=True)
class Recipe:
    latent: int
    epochs: int
    channels: int = 0  # of the first convolution; 0 makes a dense network
    sparsity: float = math.inf  # λ; infinity switches N off
    rate: float = 1e-3
    decay: float = 1e-2  # μ


def build(side: int, recipe: Recipe) -> nn.Module:
    """Two layers down to the latent units and two back. Each convolution halves or doubles the image's side."""
    if not recipe.channels:
        pixels, hidden = side * side, side * side // 4
        encoder = [nn.Flatten(), nn.Linear(pixels, hidden), nn.ELU(), nn.Linear(hidden, recipe.latent)]
        decoder = [nn.Linear(recipe.latent, hidden), nn.ELU(), nn.Linear(hidden, pixels)]
        return nn.Sequential(*encoder, *decoder, nn.Unflatten(1, (1, side, side)), nn.Sigmoid())
    narrow, wide = recipe.channels, 2 * recipe.channels
    inner = (wide, side // 4, side // 4)
    return nn.Sequential(
        *(nn.Conv2d(1, narrow, 4, 2, 1), nn.ELU(), nn.Conv2d(narrow, wide, 4, 2, 1), nn.ELU(), nn.Flatten()),
        *(nn.Linear(math.prod(inner), recipe.latent), nn.Linear(recipe.latent, math.prod(inner)), nn.ELU()),
        *(nn.Unflatten(1, inner), nn.ConvTranspose2d(wide, narrow, 4, 2, 1), nn.ELU()),
        *(nn.ConvTranspose2d(narrow, 1, 4, 2, 1), nn.Sigmoid()),
    )


class Autoencoders:
    """Trains one independent model on each set of `images`, which is `[model, image, 1, side, side]`."""

    def __init__(self, images: Tensor, recipe: Recipe) -> None:
        torch.manual_seed(0)
        modules = [build(images.shape[-1], recipe) for _ in images]
        self._module = modules[0]
        self._trainee = Trainee.start(
            torch.stack([nn.utils.parameters_to_vector(m.parameters()) for m in modules]).detach()
        )
        self.noise = torch.zeros_like(images)  # N
        for _ in range(recipe.epochs):
            for batch in torch.randperm(images.shape[1]).tensor_split(math.ceil(images.shape[1] / BATCH)):
                self._trainee, self.noise[:, batch] = train_step(
                    self._network,
                    self._trainee,
                    images[:, batch],
                    self.noise[:, batch],
                    lambda _: recipe.sparsity / 2,
                    recipe.rate,
                    recipe.decay,
                )

    def rebuild(self, images: Tensor) -> Tensor:
        return torch.cat([self._network(self._trainee.weights, part) for part in images.split(256, dim=1)], dim=1)

    def _network(self, weights: Tensor, images: Tensor) -> Tensor:
        shapes = {name: parameter.shape for name, parameter in self._module.named_parameters()}
        parts = weights.split([shape.numel() for shape in shapes.values()], dim=1)
        named = {name: part.unflatten(1, shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}
        return vmap(lambda own, batch: functional_call(self._module, own, batch))(named, images)


class TruncatedSvd:
    """The best linear reconstruction of a given rank, around the mean image."""

    def __init__(self, images: Tensor, rank: int) -> None:
        self._mean = images.flatten(2).mean(1, keepdim=True)
        self._basis = torch.linalg.svd(images.flatten(2) - self._mean, full_matrices=False).Vh[:, :rank]

    def rebuild(self, images: Tensor) -> Tensor:
        return ((images.flatten(2) - self._mean) @ self._basis.mT @ self._basis + self._mean).view_as(images)
