"""Reads files into readings. `reader.read_recordings` is the way in.

    file ─ formats ─► Table ─ layouts, with times ─► Recordings, which has a Track for each asset

A track keeps its rows in a `spool` on disk. `survey` finds what is wrong with them, and `inspection` says so,
with the `advice` that `starting_settings` writes as TOML. `tag_list` reads what a plant knows of its sensors.
"""
