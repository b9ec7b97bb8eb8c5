"""Rows that wait to be learnt: in a warm-up before there is a model, and in quarantine afterwards."""
