"""An asset's model and settings on screen, and what an engineer can do to them.

- `live_model` gathers what is known of one asset's: `versions` from its journal, and the settings `in_force`.
- `forms`, `detection` and `warm_ups` lay that out for the page, and `sending` appends engineers' commands to the log.
- `jobs` runs one piece of `work` at a time: a training or a measurement.
- `job_rows` reads its rows from `topic_rows` and `stored_rows`, as far back as `supply` finds that they are as they
  were sent, by the test of `faithfulness`.
- `process` hands those to the `child`, with one of the `tasks`. Only there are `modelling` and `replaying` loaded, and
  torch with them.
- `episodes` compares what did alarm with what would have, for the `preview`.
"""
