"""Reads numbers that have a unit beside them, such as `1.2 kW`, and puts each sensor's values on one scale."""
