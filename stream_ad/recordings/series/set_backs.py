"""Finds the rows whose times come twice because a clock was set back, or because two exports overlap.

Whatever differs between the two passes, such as a fault flag, would otherwise look like the name of a second series.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

MOST_SET_BACKS = 3  # of one known series. With more, its rows are in no order


def repeats_earlier_times(rows: pl.DataFrame) -> NDArray[np.bool_]:
    """[row]: whether it follows a step back in time, and has not yet caught up.

    `rows` have a `time`, a `line` in the file, a `known` series and a `part` of that. Where a part begins with the step
    back, as the second of two series in a file does, its rows do not count.
    """
    in_file = rows.with_row_index("row").sort("known", "line")
    is_newest_first = pl.col("time").diff().sign().sum() < 0
    in_file = in_file.with_columns(time=pl.when(is_newest_first).then(-pl.col("time")).otherwise("time").over("known"))
    in_file = in_file.with_columns(
        steps_back=(pl.col("time").diff() < 0).fill_null(False).cum_sum().over("known"),
        reached=pl.col("time").cum_max().shift().over("known"),
        begins_part=pl.col("part").is_first_distinct(),
    )
    is_behind = (pl.col("time") <= pl.first("reached")) & ~pl.first("begins_part")
    is_in_order = pl.max("steps_back").over("known") <= MOST_SET_BACKS
    repeats = is_behind.over("known", "steps_back").fill_null(False) & is_in_order
    return in_file.select("row", repeats=repeats).sort("row")["repeats"].to_numpy()
