"""The command line: options in `commands`, and the formatting of results in `output`.

Only this package imports typer and rich. It must not import pandas or numpy at module level, so
that `--help` stays fast.
"""
