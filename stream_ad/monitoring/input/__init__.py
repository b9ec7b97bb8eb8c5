"""From readings to the rows that are to be scored: names to columns, time order, silence, stops and starts."""
