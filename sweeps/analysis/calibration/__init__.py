"""Fit the parameters of a model to measured values, and assess the agreement."""
