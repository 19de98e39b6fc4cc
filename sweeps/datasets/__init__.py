"""Turn simulation results, tables and measurements into training data and domains."""
