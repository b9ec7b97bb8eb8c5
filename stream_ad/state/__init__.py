"""The state that assets keep side by side in arrays, and how it is saved."""
