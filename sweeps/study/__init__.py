"""The study file: its schema, loader and validation."""
