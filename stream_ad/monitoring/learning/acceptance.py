"""How far an asset has got with behaviour that an operator has accepted as normal."""

import numpy as np

from stream_ad.arrays import Flags, Integers
from stream_ad.state.parts import Part, saved

ADOPTED_ROWS = 200  # that an acceptance learns from, if the warm-up is no shorter


class Acceptance(Part):
    """An acceptance takes effect once the fault has lasted `rows_needed` rows. They are then adopted."""

    adopt_at: Integers = saved("adopt_at", np.int64)  # the quarantine's count of rows at that time; 0 for none
    needs_refit: Flags = saved("needs_refit", bool)  # a warm-up is to begin with the next row

    def __init__(self, warmup: int) -> None:
        super().__init__()
        self.rows_needed = min(warmup, ADOPTED_ROWS)
