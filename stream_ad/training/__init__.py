"""`stream-ad train`: from an asset's chosen history to a model that says what it can see."""
