"""A plant's tag list, which describes its sensors. `reading` reads one, and `merging` lays it under the settings."""
