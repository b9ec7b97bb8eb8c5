"""Turns a `Table` into rows. `roles` finds what each column is for, and then `wide` or `long` reads the values."""
