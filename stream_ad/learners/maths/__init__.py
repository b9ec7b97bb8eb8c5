"""Arithmetic that several learners share."""
