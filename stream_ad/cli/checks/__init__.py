"""What `stream-ad check` tries. Each check describes what it found, or raises `StreamAdError`."""
