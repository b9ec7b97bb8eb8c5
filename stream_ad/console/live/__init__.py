"""The plant as it stands now, kept in memory from the log: its assets, pending commands and the scorers' health."""
