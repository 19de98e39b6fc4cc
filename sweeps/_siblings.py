"""Prevent a user's `simulation.py` or `tracking.py` from shadowing bemsweep's packages."""

import importlib.util
import sys
from pathlib import Path


def import_sibling_packages() -> None:
    """Import `simulation`, `surrogate` and `tracking` from the directory that holds `sweeps`."""
    for name in ("simulation", "surrogate", "tracking"):
        init_path = Path(__file__).resolve().parent.parent / name / "__init__.py"
        if module := sys.modules.get(name):
            if Path(module.__file__ or "").resolve() != init_path:
                raise ImportError(f"{module!r} has the name of a package of bemsweep; rename it.")
            continue
        spec = importlib.util.spec_from_file_location(name, init_path)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
