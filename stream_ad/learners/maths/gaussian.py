"""Conditionals of a multivariate normal law, given its precision matrix Λ."""

import torch
from torch import Tensor

FLOOR = 1e-4  # the least variance in any direction, in units of a sensor's own; duplicated sensors have none
_SOLVE_ELEMENTS = 4_000_000  # bounds the memory that filling takes
_CACHED_ELEMENTS = 50_000  # of which moments are taken at a time on the CPU, so that their copies stay in its cache


def invert(covariance: Tensor) -> Tensor:
    """Λ, floored. A pseudo-inverse would instead be blind to a relation that has always held exactly."""
    identity = torch.eye(covariance.shape[-1], dtype=covariance.dtype, device=covariance.device)
    return torch.cholesky_inverse(torch.linalg.cholesky(covariance + FLOOR * identity))


def surprise(precision: Tensor, deviations: Tensor) -> Tensor:
    """How far each of `[asset, row, sensor]` is from what the other sensors imply: (Λd)ᵢ / Λᵢᵢ."""
    return deviations @ precision / precision.diagonal(dim1=1, dim2=2)[:, None]


def fill(precision: Tensor, deviations: Tensor, missing: Tensor) -> Tensor:
    """Replace the missing of `[asset, row, sensor]` by their conditional means.

    The Mahalanobis distance of a filled row is that of its observed part under the observed block of Σ.
    """
    filled = deviations.masked_fill(missing, 0)
    pull = filled.double() @ precision.double()
    counts = missing.sum(-1)
    for count in torch.unique(counts).tolist():
        if count == 0:
            continue
        for piece in torch.split((counts == count).nonzero(), max(1, _SOLVE_ELEMENTS // count**2)):
            asset, row = piece[:, :1], piece[:, 1:]
            gaps = missing[piece[:, 0], piece[:, 1]].nonzero()[:, 1].view(-1, count)
            block = precision[asset[..., None], gaps[..., None], gaps[:, None]].double()
            filled[asset, row, gaps] = -torch.linalg.solve(block, pull[asset, row, gaps]).to(filled.dtype)
    return filled


def moments(rows: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The weighted mean `[asset, n]` and maximum-likelihood covariance of `[asset, row, n]`, in float64."""
    assets = max(1, _CACHED_ELEMENTS // rows[0].numel()) if rows.is_cpu else len(rows)
    pieces = map(_moments, torch.split(rows, assets), torch.split(weights, assets))
    means, covariances = zip(*pieces, strict=True)
    return torch.cat(means), torch.cat(covariances)


def _moments(rows: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    shares = (weights.double() / weights.sum(1, keepdim=True).clamp(min=1e-12))[:, None]
    centred = rows.to(torch.float64, copy=True)
    mean = shares @ centred
    centred = centred.sub_(mean).mul_(shares.mT.sqrt())
    return mean[:, 0], centred.mT @ centred
