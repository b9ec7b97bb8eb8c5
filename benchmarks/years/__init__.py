"""Months and years of real machines, with no operator: how often they call, and which faults they catch."""
