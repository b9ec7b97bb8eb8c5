"""The operator's web pages and their API.

`server` starts the two halves, which share one `state.ConsoleState`. In the one, `following` reads the log into that
state. In the other, `app` answers browsers from it and from the store.

- `access` decides who may ask.
- `live` is the plant as it stands now, kept in memory.
- `history` is the journal of alarms and actions, and what is worked out from it.
- `diagnosis`, `seen_before`, `degradation`, `cases`, `shift`, `report` and `engineering` each work out one page.
- `api` has the routes, and `static` the pages that call them.
"""
