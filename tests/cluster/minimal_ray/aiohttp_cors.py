"""With this on its path, Ray runs as if installed without extras, and a node starts sooner."""

raise ModuleNotFoundError("hidden by the cluster tests")
