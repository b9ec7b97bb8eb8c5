"""Scores recordings with the Monitor, and reports on the alarms. `run.backtest` is the way in.

    plan (recordings, labels, operator) ─► trial ─► tables ────────────────────────► scores.csv, alarms.csv
                                             ├────► metrics ─► summary ─┬──────────► summary.json
                                             └────► charts ─────────────┴─ report ─► report.html

`folder` moves the files into place once all are written.
"""
