"""Parse EPW weather files, and adapt them to a model's timestep and run period."""
