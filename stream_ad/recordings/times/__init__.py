"""Turns the cells of a time column into instants: `column` reads the wall clock, and `zones` converts it to UTC."""
