"""Simulators, which evaluate one design: EnergyPlus, a layout, a command or a Python function."""
