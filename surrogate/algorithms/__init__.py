"""Learning algorithms on plain arrays, independent of datasets and of the search."""
