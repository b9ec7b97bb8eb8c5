"""`TimeSpan`, which lives in `stream_ad.time_span`."""

from stream_ad.time_span import TimeSpan

__all__ = ["TimeSpan"]
