"""Likelihood compensation: which inputs of a black-box regression account for its bad predictions.

`method.likelihood_compensation` is the way in. It reads the rows as `observations`, calls the model as a `black_box`,
runs the `search` and gives a `result`, which has a `plot`. `recording` and `output` serve `stream-ad explain`.
"""
