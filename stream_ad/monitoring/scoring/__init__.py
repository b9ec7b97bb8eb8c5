"""From a `Batch` to scores: the components, their failures, their limits, and the sensors to blame."""
