"""Sums up finished trials: `record` builds summary.json, with `warnings`, and `headlines` words it for a terminal.

`failure_records` and `failure_wording` do the same for a failure log.
"""
