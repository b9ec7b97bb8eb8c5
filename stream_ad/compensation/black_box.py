"""Calls a user's model in the way that it expects."""

import inspect
from typing import Any

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.compensation.observations import Columns, Observations
from stream_ad.errors import StreamAdError

CALL_CELLS = 500_000  # the most values in one call of the model


def input_names(model: Any) -> list[str] | None:
    """The inputs that the model names: a scikit-learn model's features, or a function's several required parameters."""
    if hasattr(model, "predict"):
        return list(map(str, model.feature_names_in_)) if hasattr(model, "feature_names_in_") else None
    try:
        parameters = inspect.signature(model).parameters.values()
    except (TypeError, ValueError):
        return None
    names = [
        parameter.name
        for parameter in parameters
        if parameter.default is parameter.empty
        and parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    ]
    return names if len(names) > 1 else None


def _copied(columns: Columns) -> Columns:
    """A copy to give to the model, which may change its argument."""
    return {name: values.copy() for name, values in columns.items()}


class BlackBox:
    """Gives the model many rows in a call if it can take them, and otherwise one at a time.

    It is tried on `given` at once, so that a misfit is explained before the search.
    """

    def __init__(self, model: Any, given: Observations) -> None:
        function = getattr(model, "predict", model)
        if not callable(function) or inspect.isclass(model):
            kind = "class" if inspect.isclass(model) else type(model).__name__
            raise StreamAdError(f"the model must be a function, or a fitted object with `predict`, not a {kind}")
        by_name = function is model and input_names(model) is not None

        def all_rows_at_once(columns: Columns) -> Any:
            return function(**columns) if by_name else function(given.as_model_table(columns))

        def row_by_row(columns: Columns) -> Any:
            rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
            return [function(**row) if by_name else function(given.as_model_row(row)) for row in rows]

        # More rows than inputs, so that a function of one row cannot pass for a function of many.
        sample = {name: np.resize(values, len(given.columns) + 2) for name, values in given.columns.items()}
        failures = []
        ways_to_call = (all_rows_at_once, row_by_row) if function is model else (all_rows_at_once,)
        for call in ways_to_call:
            self._call = call
            try:
                predicted = self._predict(_copied(sample))
                break
            except Exception as error:  # the user's code may raise anything
                failures.append(f"{type(error).__name__}: {error}")
        else:
            raise StreamAdError(f"the model fails on rows of {', '.join(sample)}: {'; on one row: '.join(failures)}")
        self._require_independent_rows(sample, predicted)

    def predict(self, columns: Columns) -> Floats:
        """[row]: the model's predictions, with NaN where it gives no finite number."""
        try:
            return self._predict(_copied(columns))
        except Exception as error:
            raise StreamAdError(f"the model fails on the rows: {type(error).__name__}: {error}") from error

    def predict_shifted(self, columns: Columns, names: list[str], shifts: Floats) -> Floats:
        """[shift, row]: the predictions with the inputs `names` moved by each of `shifts`, which is [shift, name].

        A shift that takes the model where it fails gives NaN. A failing call is halved until that shift is alone.
        """
        rows = len(columns[names[0]])
        if len(shifts) == 1 or len(shifts) * rows * len(columns) <= CALL_CELLS:
            offsets = dict(zip(names, shifts.T[..., None], strict=True))  # by name: [shift, 1]
            all_shifted = {
                name: (values + offsets[name]).ravel() if name in offsets else np.tile(values, len(shifts))
                for name, values in columns.items()
            }
            try:
                return self._predict(all_shifted).reshape(len(shifts), rows)
            except Exception:
                if len(shifts) == 1:
                    return np.full((1, rows), np.nan)
        return np.vstack([self.predict_shifted(columns, names, half) for half in np.array_split(shifts, 2)])

    def _require_independent_rows(self, sample: Columns, predicted: Floats) -> None:
        """Raise unless the sample's rows get the same predictions when reversed and without the first."""
        again = self.predict({name: values[:0:-1] for name, values in sample.items()})
        tolerance = 1e-6 * np.abs(np.nan_to_num(predicted)).max()
        if not np.allclose(predicted[:0:-1], again, rtol=1e-4, atol=tolerance, equal_nan=True):
            raise StreamAdError("the model's prediction for a row must depend on that row alone, and not on chance")

    def _predict(self, columns: Columns) -> Floats:
        rows = len(next(iter(columns.values())))
        with np.errstate(all="ignore"):
            predictions = np.asarray(self._call(columns), np.float64)
        if predictions.shape not in ((rows,), (rows, 1)):
            raise ValueError(f"it must give one number for each of {rows} rows, but gave the shape {predictions.shape}")
        return np.where(np.isfinite(predictions), predictions, np.nan).ravel()
