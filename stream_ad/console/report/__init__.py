"""The monthly report: one printable file, for the console and for `stream-ad report`.

`figures` gathers it from the month's `journal`, its `calls`, and the `cover` of each asset. `page` renders it.
"""
