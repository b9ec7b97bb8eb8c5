"""Measures a backtest as its rows pass, in memory that does not grow with them.

`counts` counts one asset's rows, `figures` pools such counts into rates, and `thresholds` judges the scores alone.
`forewarning` sets calls against logged failures, and `chance` says what random calls would have done.
"""
