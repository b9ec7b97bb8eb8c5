"""Turns waveforms into rows, for recordings and live producers alike.

`channel.Channel` is the way in. `blocks` cuts its samples into blocks, `bands` says which bands a block has, and
`features` measures them. Only measuring imports scipy.
"""
