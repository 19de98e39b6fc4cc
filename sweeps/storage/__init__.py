"""The files of a workspace and their formats: result cache, study state and summary."""
