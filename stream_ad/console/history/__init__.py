"""The journal of alarms and actions, and what is worked out from it: events, faults and the alarm load."""
