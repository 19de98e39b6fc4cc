"""Fingerprint the sources of a model, and tell whether the model is stale."""
