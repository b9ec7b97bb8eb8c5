"""Moves a plant from a data folder to Kafka. `move.move_plant` has the order of the steps.

`settling` finishes the folder's work, `destination` looks at what Kafka holds already, and `journal` and `models`
write there.
"""
