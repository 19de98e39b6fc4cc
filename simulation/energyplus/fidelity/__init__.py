"""Low-fidelity simulations: a few weighted, representative days at a longer timestep."""
