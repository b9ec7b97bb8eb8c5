"""Time zones: `names` has those of the settings, and `stated` those that files and payloads write."""
