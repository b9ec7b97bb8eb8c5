"""The Monitor. Start with `monitor.py`, whose `process` is the whole pipeline."""
