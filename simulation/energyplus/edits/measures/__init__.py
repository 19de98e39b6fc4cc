"""The built-in measures, which `builtin` lists, and the geometry operations that they use."""
