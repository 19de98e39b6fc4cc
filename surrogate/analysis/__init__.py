"""Analyses of fitted models."""
