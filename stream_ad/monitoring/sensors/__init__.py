"""Sensors that go missing, are new, or are renamed, and what that means for an asset's models."""
