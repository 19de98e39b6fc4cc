"""Fit candidates, validate and blend them, and assemble the result into a model."""
