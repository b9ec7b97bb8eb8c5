"""Measures a backtest as its rows pass, in memory that does not grow with them.

`counts` counts one asset's rows, `figures` pools such counts into rates, and `thresholds` judges the scores alone.
"""
