"""The learner `vmf`: directional change, in torch and as a compiled loop."""
