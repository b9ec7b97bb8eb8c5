"""Lanes take long work off the scorer's thread, so that one asset does not delay the alarms of the others.

A lane has a Monitor of its own, to which a few assets of one partition are lent. It gets their records in the log's
order, and works on another thread, so their results are the same and only come later. `triage.py` decides which assets
go, and `keeper.py` is what the rest of the scorer talks to.
"""
