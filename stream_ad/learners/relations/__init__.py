"""The learner `relations`: each sensor against what the others imply, over spans from a row to a day."""
