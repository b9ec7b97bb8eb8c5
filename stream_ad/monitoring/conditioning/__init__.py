"""From rows in plant units to the `Batch` that components take: totalisers, frozen sensors, modes and scaling."""
