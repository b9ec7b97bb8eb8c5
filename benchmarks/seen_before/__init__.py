"""How often the nearest earlier fault is of the same kind, and how quickly it is found."""
