"""Cohorts: the models of assets that are stepped together, and all that is done with such a model."""
