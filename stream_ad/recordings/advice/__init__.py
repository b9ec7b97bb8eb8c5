"""What `stream-ad inspect` advises. `assets.advise` is the way in, and each other module looks for one thing."""
