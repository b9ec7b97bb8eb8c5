"""The log in one SQLite file, for a machine with no servers.

`broker` is the way in. `file` opens the file and words its failures, and `records` holds the statements.
"""

from stream_ad.broker.embedded.broker import EmbeddedBroker
from stream_ad.broker.embedded.file import LogUnusable

__all__ = ["EmbeddedBroker", "LogUnusable"]
