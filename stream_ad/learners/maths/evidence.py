"""Evidence that builds up over rows: moving averages, and the wander of a level."""

from functools import lru_cache

import torch
from torch import Tensor

CLIP = 4.0  # deviations that one row may add to an average, so that a spike fades soon
NOISE_SPAN = 8  # rows in the moving average of squared residuals
BLOCKS = 8  # into which a warm-up is cut to tell wander from noise
_PIECE = 128  # rows that one matrix product smooths


def smooth(values: Tensor, start: Tensor, span: int) -> Tensor:
    """The exponential moving average of `[asset, row, n]` along its rows, continued from `start`, `[asset, n]`."""
    if values.shape[1] == 1:
        return torch.lerp(start[:, None], values, 2 / (span + 1))
    kernel, decay = _kernel(span, values.dtype, values.device)
    pieces = []
    for piece in torch.split(values, _PIECE, dim=1):
        rows = piece.shape[1]
        pieces.append(torch.addcmul(kernel[:rows, :rows] @ piece, decay[:rows], start[:, None]))
        start = pieces[-1][:, -1]
    return torch.cat(pieces, dim=1) if len(pieces) > 1 else pieces[0]


def smooth_each(values: Tensor, start: Tensor, spans: Tensor) -> Tensor:
    """As `smooth`, with a span of its own for each asset. Each pass doubles how far back the sums reach."""
    gain = 2 / (spans.to(values.dtype) + 1)[:, None, None]
    sums = torch.cat([start[:, None], gain * values], dim=1)
    decay = 1 - gain
    reach = 1
    while reach < sums.shape[1]:
        sums[:, reach:] += decay * sums[:, :-reach]
        decay = decay.square()
        reach *= 2
    return sums[:, 1:]


def energy(vectors: Tensor) -> Tensor:
    """The squared length of each of `[asset, row, n]`, as `[asset, row, 1]`."""
    return vectors.square().sum(-1, keepdim=True)


def tempered(errors: Tensor, clipped: Tensor) -> Tensor:
    """Huber's square, which grows only linearly beyond the clip: several sensors astray outweigh one spiky one."""
    return clipped * (2 * errors - clipped)


def wander(series: Tensor) -> Tensor:
    """The `[asset, n]` variance to allow for levels that a warm-up `[asset, row, n]` was too short to have seen.

    A series whose variance lies between the warm-up's blocks, like a bearing that warms, has not shown its range
    yet. It gets ten times its variance if half of that lies between the blocks, and next to none if little does.
    """
    variance = series.var(1, correction=0)
    between = torch.stack([block.mean(1) for block in series.tensor_split(BLOCKS, dim=1)]).var(0, correction=0)
    return 10 * variance * (between / (variance - between).clamp(min=1e-12)).clamp(max=30).square()


@lru_cache(maxsize=32)
def _kernel(span: int, dtype: torch.dtype, device: torch.device) -> tuple[Tensor, Tensor]:
    """A moving average over a piece of rows as a matrix, and how much of its starting value each row keeps."""
    gain = 2 / (span + 1)
    steps = torch.arange(_PIECE, dtype=torch.float64)
    kernel = (gain * (1 - gain) ** (steps[:, None] - steps).clamp(min=0)).tril()
    decay = (1 - gain) ** (steps[:, None] + 1)
    # Subnormal numbers would slow the product a hundredfold.
    return (kernel * (kernel > 1e-20)).to(device, dtype), (decay * (decay > 1e-20)).to(device, dtype)
