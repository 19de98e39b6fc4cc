"""The HTTP servers of `app` and `serve`. The scripts of the page are in `sweeps.web`."""
