"""Combine low- and high-fidelity simulations, and select infill designs."""
