"""Impute missing values in a table of measurements."""
