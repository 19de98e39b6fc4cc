"""The typer commands, by subject. The command NAME calls the function `sweeps.NAME`."""
