"""The components that score rows: arrays in, arrays out. `component.py` has the interface that they share."""
