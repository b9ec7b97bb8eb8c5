"""Rows of a model's inputs with the output that was measured, from an array or a table with named columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stream_ad.errors import StreamAdError

Columns = Mapping[str, NDArray[Any]]  # by input: [row]


class Observations:
    """The rows of `x` and `y` that lack no number. `stated` are the inputs that the model names, if it does."""

    def __init__(self, x: Any, y: ArrayLike, stated: Sequence[str] | None) -> None:
        try:
            columns = _columns(x, stated)
            actual = np.asarray(y, np.float64).ravel()
        except (TypeError, ValueError) as error:
            raise StreamAdError(f"x must be an array of numbers or a data frame, and y numbers: {error}") from error
        if (lengths := {len(values) for values in columns.values()}) != {len(actual)}:
            raise StreamAdError(f"y has {len(actual)} values, but x has {max(lengths, default=0)} rows")
        self.numeric = [
            name for name, values in columns.items() if values.dtype.kind in "iuf"
        ]  # the inputs that are numbers
        known = np.isfinite([actual, *(columns[name] for name in self.numeric)])
        self.complete = np.asarray(known.all(0))  # [row as given]: whether it was kept
        self.columns: Columns = {name: values[self.complete] for name, values in columns.items()}
        self.actual = actual[self.complete]
        self._table_type: Any = None  # which stands for an array
        if hasattr(x, "columns"):
            self._table_type = type(x)
        elif isinstance(x, Mapping):
            self._table_type = dict

    def as_model_table(self, columns: Columns) -> Any:
        """Any rows in the form in which `x` was given, which is the one that the model takes."""
        return self._table_type(columns) if self._table_type else np.array(list(columns.values())).T

    def as_model_row(self, values: dict[str, Any]) -> Any:
        """One row for a model that takes no more: a dict if `x` had named columns, and otherwise an array."""
        return values if self._table_type else np.array(list(values.values()))


def _columns(x: Any, stated: Sequence[str] | None) -> Columns:
    """The columns of a table or an array by name. An array's are `stated`, or else `x0`, `x1` and so on."""
    if hasattr(x, "columns") or isinstance(x, Mapping):
        given = {str(name): np.atleast_1d(x[name]) for name in getattr(x, "columns", x)}
        if absent := [name for name in stated or () if name not in given]:
            raise StreamAdError(f"the model takes {absent[0]!r}, but x has only {', '.join(given)}")
        return {name: given[name] for name in stated or given}
    values = np.atleast_2d(np.asarray(x, np.float64))
    if values.ndim > 2 or (stated and len(stated) != values.shape[1]):
        expected = f" for {len(stated)} inputs" if stated else ""
        raise StreamAdError(f"x must be [row, input]{expected}, not {values.shape}")
    return dict(zip(stated or [f"x{column}" for column in range(values.shape[1])], values.T, strict=True))
