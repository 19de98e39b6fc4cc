"""Create a study from an example, an EnergyPlus model or a jEPlus project."""
