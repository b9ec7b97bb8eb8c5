"""Summaries of each hour and day, from which every store answers questions about long periods.

A summary is made from what is stored, and never from what passes through the writer, so a crash, a replay or a
rebalance cannot count a row twice. A write notes which hours it has changed, and until they are summarised again
they are read from their rows.
"""
