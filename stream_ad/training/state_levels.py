"""Takes the differences between states out of a history, so that a rare state does not look unhealthy."""

import numpy as np

from stream_ad.arrays import Flags, Floats
from stream_ad.learners.relations.design import column_quantiles
from stream_ad.monitoring.conditioning.state_finding import learnable
from stream_ad.monitoring.conditioning.state_numbers import digests_of
from stream_ad.texts import without_codes


class StateLevels:
    """Each sensor's median in each state, against that in the commonest."""

    def __init__(self, sample: Floats, are_named: Flags, has_a_level: Flags) -> None:
        """From `[row, sensor]`. The flags are by sensor: a counter and an angle have no level."""
        has_few_values = [
            is_named and len(learnable(sample[:, sensor])) > 0 for sensor, is_named in enumerate(are_named)
        ]
        self._are_states = np.array(has_few_values, bool)
        self._offsets: dict[float, Floats] = {}  # by state
        if self._are_states.any():
            digests = digests_of(sample, self._are_states)
            states = learnable(digests).tolist()
            medians = [column_quantiles(without_codes(sample[digests == state]), (0.5,))[0] for state in states]
            self._offsets = {
                state: (own - medians[0]) * has_a_level for state, own in zip(states, medians, strict=True)
            }

    def evened(self, values: Floats) -> Floats:
        """`[row, sensor]` as if all were in the commonest state. A row in none that is known cannot be compared."""
        numbers = np.where(self._are_states, np.nan, without_codes(values))
        if not self._offsets:
            return numbers
        digests = digests_of(np.ascontiguousarray(values), self._are_states)
        evened = np.full(values.shape, np.nan)
        for state, offset in self._offsets.items():
            evened[digests == state] = numbers[digests == state] - offset
        return evened
