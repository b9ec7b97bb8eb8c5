"""Finds wrong clocks in the order in which a source's rows were logged, before they are sorted by time.

Sorting is right for most disorder: shuffled or newest-first files, jitter, overlapping exports, appended backfill. It
is wrong for a clock that was set back, whose two passes over the same hours it would interleave, and for a stray row.

`findings.find_wrong_clocks` is the way in. `leaps` finds where time goes back; `overlaps` and `strays` say what that
was. `of_tags` does it all for a long table, in which each tag is a series of its own.
"""
