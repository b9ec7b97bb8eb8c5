"""Keeps apart the series that share one table, such as the machines in a column `station`.

`separating.separate_series` is the entry. `candidates` lists the columns that could tell series apart, `overview` rules
most of them out in one quick pass, and `interleaving` judges the rest on rows in time order. InfluxDB's exports state
their series, so `influx` needs no evidence.
"""
