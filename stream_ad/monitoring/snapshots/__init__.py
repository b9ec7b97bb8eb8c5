"""Snapshots: everything that determines the results of some assets. `state/snapshot_file.py` has the bytes."""
