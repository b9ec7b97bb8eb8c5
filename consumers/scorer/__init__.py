"""The scorer: from the topic of readings, through the Monitor, to the topics of scores and alarms.

`service` runs one `session` after another, with `heartbeats` beside them. A session owns some `partitions`. It takes
each over (`loading`), decodes its records into a `backlog`, gives them to the Monitor (`scoring`), commits the results
(`outbox`), and now and then writes a snapshot (`saving`). Of the `commands` among the records, a deployment waits
for its model's pieces (`transfers`), and a change for a class of assets is kept for later ones (`class_changes`).
"""

from consumers.scorer.service import Scorer

__all__ = ["Scorer"]
