"""Conditionals of a multivariate normal law, given its precision matrix Λ."""

import torch
from torch import Tensor

from stream_ad.abandoning import stop_if_abandoned

FLOOR = 1e-4  # the least variance in any direction, in units of a sensor's own; duplicated sensors have none
_SOLVE_ELEMENTS = 4_000_000  # bounds the memory that filling takes
_MANY_GAPS = 650  # in a row, beyond which a system takes longer than looking for rows that can share it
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
        if not 0 < count <= _MANY_GAPS:
            continue
        for piece in torch.split((counts == count).nonzero(), max(1, _SOLVE_ELEMENTS // count**2)):
            stop_if_abandoned()
            asset, row = piece[:, :1], piece[:, 1:]
            gaps = missing[piece[:, 0], piece[:, 1]].nonzero()[:, 1].view(-1, count)
            block = precision[asset[..., None], gaps[..., None], gaps[:, None]].double()
            filled[asset, row, gaps] = -torch.linalg.solve(block, pull[asset, row, gaps]).to(filled.dtype)
    for asset in (counts > _MANY_GAPS).any(1).nonzero()[:, 0].tolist():
        _fill_many(precision[asset], filled[asset], pull[asset], missing[asset])
    return filled


def _fill_many(precision: Tensor, filled: Tensor, pull: Tensor, missing: Tensor) -> None:
    """Solve one system for all of an asset's `[row, sensor]` with the same gaps, as while sensors are dead."""
    [with_many] = (missing.sum(-1) > _MANY_GAPS).nonzero(as_tuple=True)
    patterns, pattern_of_row = torch.unique(missing[with_many], dim=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        stop_if_abandoned()
        rows = with_many[pattern_of_row == number, None]
        [gaps] = pattern.nonzero(as_tuple=True)
        block = precision[gaps[:, None], gaps].double()
        filled[rows, gaps] = -torch.linalg.solve(block, pull[rows, gaps].T).T.to(filled.dtype)


def moments(rows: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The weighted mean `[asset, n]` and maximum-likelihood covariance of `[asset, row, n]`, in float64."""
    assets = max(1, _CACHED_ELEMENTS // rows[0].numel()) if rows.is_cpu else len(rows)
    pieces = map(_moments, torch.split(rows, assets), torch.split(weights, assets))
    means, covariances = zip(*pieces, strict=True)
    return torch.cat(means), torch.cat(covariances)


def _moments(rows: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    stop_if_abandoned()
    shares = (weights.double() / weights.sum(1, keepdim=True).clamp(min=1e-12))[:, None]
    centred = rows.to(torch.float64, copy=True)
    mean = shares @ centred
    centred = centred.sub_(mean).mul_(shares.mT.sqrt())
    return mean[:, 0], centred.mT @ centred
