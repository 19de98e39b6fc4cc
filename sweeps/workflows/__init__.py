"""The steps of each command, composed from the lower layers."""
