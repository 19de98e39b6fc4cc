"""Set up the process for a command: signals, log handlers, error messages and the exit status."""

import gc
import io
import signal
import sys
from collections.abc import Callable

from sweeps.errors import BemsweepError, InputError
from sweeps.progress import install_log_handler


def run_as_program(command: Callable[[], object]) -> None:
    """Call `command`. Exit with 2 on InputError, 1 on BemsweepError, and 130 on an interrupt."""
    gc.set_threshold(100_000)  # imports and tables would trigger frequent collections
    # SIGTERM then triggers the same cleanup as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a model's names may be in any encoding
    if sys.stderr.isatty():
        from sweeps.cli.terminal import TerminalHandler

        install_log_handler(TerminalHandler())
    try:
        command()
    except BemsweepError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # collecting the libraries' objects at exit would take almost a second
