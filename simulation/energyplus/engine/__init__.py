"""EnergyPlus installs, engine processes and the engine's error file."""
