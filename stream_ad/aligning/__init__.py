"""Turns the values of single tags into rows, for long files and live producers alike.

`tags` says which asset and sensor a tag belongs to. `aligner.Aligner` is the way in, and keeps an
`asset_buffer.AssetBuffer` for each asset. A live asset's values reach it through a `source_clock.SourceClock`.
"""
