"""Run a study as a Ray job, which continues after the submitting machine disconnects."""
