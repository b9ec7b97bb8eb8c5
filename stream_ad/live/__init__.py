"""An engineer's side of running scorers: commands go in through the log, and what came of them is read from the topics.

`assignments` turns typed keys into changes, and `requests` sends those and models. `models`, `snapshots`,
`known_assets` and `exported_settings` read what is live, from the `topics`.
"""
