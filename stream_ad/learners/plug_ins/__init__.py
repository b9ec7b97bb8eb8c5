"""The two simpler ways to add a learner, a `Learner` on tensors or a river detector, and their adapter."""
