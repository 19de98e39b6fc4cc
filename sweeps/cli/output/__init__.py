"""Print the results of commands, as text, CSV or JSON."""
