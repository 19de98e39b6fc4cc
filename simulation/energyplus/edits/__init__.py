"""Apply a design's edits to a model, and configure the simulation run."""
