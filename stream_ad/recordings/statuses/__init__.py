"""Finds the columns that say how far values can be trusted, and makes the values that they mark as bad missing."""
