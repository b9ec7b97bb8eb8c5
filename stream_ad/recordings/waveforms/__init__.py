"""Reads files of samples: LabVIEW text, TDMS, WAV, and tables whose rows are closer than a millisecond.

Each format's reader gives `Samples`. `files` gives a file its asset and its place in time, `asset_samples` has the
waveforms summarised by `stream_ad.vibration`, and `joining` makes rows of those summaries and of the slow channels.
"""
