"""Finds the earlier faults that an alarm resembles, with what people made of them."""
