"""Gathers the data of the report's charts: `selection` chooses the assets, and `trend` reduces their rows."""
