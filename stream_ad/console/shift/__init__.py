"""What one shift hands to the next: what was raised, what is open, and what is silenced or not watched."""
