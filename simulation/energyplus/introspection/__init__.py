"""List what a model contains, for `inspect`, and suggest what a study could vary, for `init`."""
