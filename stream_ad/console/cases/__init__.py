"""Cases in the console: reading them from the log, changing them, and finding and exporting them."""
