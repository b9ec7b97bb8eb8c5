"""Models that travel: as `stream-ad train` writes them, and as they are deployed. Nothing here needs torch."""
