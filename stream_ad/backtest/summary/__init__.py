"""Sums up finished trials: `record` builds summary.json, with `warnings`, and `headlines` words it for a terminal."""
