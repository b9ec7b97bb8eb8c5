"""The learner `t2`: a rolling Hotelling T², in torch and as a compiled loop."""
