"""Scores recordings with the Monitor, and reports on the alarms. `run.backtest` is the way in.

    plan (recordings, truth, operator) ──► trial ─► tables ────────────────────────► scores.csv, alarms.csv
                                             ├────► metrics ─► summary ─┬──────────► summary.json
                                             └────► charts ─────────────┴─ report ─► report.html

The truth is `labels` on rows, a log of `failures`, or both. `folder` moves the files into place once all are written.
"""
