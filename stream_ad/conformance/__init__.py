"""Holds a learner to the contract of `Component`, on a generated plant. `stream-ad conformance` runs it."""
