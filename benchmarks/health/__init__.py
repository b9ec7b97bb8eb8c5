"""How well slow wear is told from health, and how often a forecast holds."""
