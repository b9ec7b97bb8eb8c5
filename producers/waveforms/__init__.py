"""Takes waveforms from a live source through the vibration stage, whose rows the aligner joins with slow sensors.

`packets` finds them in a decoded message, with `stated` and `timed_samples`. In the producer's thread, `intake` makes
pieces of them, each with its sensor, rate and time. In the runner's, `stage` turns those into tag values.
"""
