"""Turns the cells of a time column into instants.

`column` reads the wall clock, `file_zones` adds the zone that the file states, and `zones` converts it to UTC.
"""
