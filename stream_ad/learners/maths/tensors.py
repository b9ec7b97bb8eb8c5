"""Small steps on tensors that have a slot for each asset."""

import torch
from torch import Tensor


def pick(state: Tensor, slots: Tensor) -> Tensor:
    """`state[slots]`, several times as fast."""
    return state.index_select(0, slots)


def blend(weight: Tensor, added: Tensor, horizon: int) -> tuple[Tensor, Tensor]:
    """The weight of a fading average after `added` more rows, and the fraction of it that those rows make up."""
    total = (weight + added).clamp(max=horizon)
    return total, added / total.clamp(min=1)


def fade(weight: Tensor, mean: Tensor, values: Tensor, trusted: Tensor, horizon: int) -> tuple[Tensor, Tensor]:
    """The weight and the `[asset, n]` mean of a fading average, after the trusted rows of `[asset, row, n]`."""
    row_weights = trusted.to(values.dtype)
    added = row_weights.sum(1)
    total, fraction = blend(weight, added, horizon)
    mean_of_rows = (row_weights[:, None] @ values)[:, 0] / added.clamp(min=1)[:, None]
    return total, torch.lerp(mean, mean_of_rows, fraction[:, None])
