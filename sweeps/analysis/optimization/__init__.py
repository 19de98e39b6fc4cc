"""Find the Pareto front of a study by surrogate-assisted search, confirmed by simulation."""
