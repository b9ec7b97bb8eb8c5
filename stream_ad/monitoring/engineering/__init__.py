"""What engineers' commands do to an asset: they deploy a model, roll it back, or change its settings."""
