"""The demo: a simulated site in the single-machine mode.

`configuration` describes the site, `past` gives it months of history, and `live_plant` goes on from there. `running`
puts them together.
"""
