"""The parameter space, and the designs that are sampled from it or read from a table."""
