"""bemsweep's commands as Python functions. Each loads its libraries on first use."""

import importlib
from typing import TYPE_CHECKING, Any

from sweeps import _siblings

_siblings.import_sibling_packages()

from sweeps.errors import BemsweepError, InputError  # noqa: E402
from sweeps.progress import install_default_log_handler  # noqa: E402

install_default_log_handler()

if TYPE_CHECKING:
    from sweeps.api.ablate import ablate
    from sweeps.api.app import app
    from sweeps.api.architecture import architecture
    from sweeps.api.attach import attach
    from sweeps.api.augment import augment
    from sweeps.api.calibrate import calibrate
    from sweeps.api.check import check
    from sweeps.api.export import export
    from sweeps.api.fill import fill
    from sweeps.api.init import init
    from sweeps.api.inspect import inspect
    from sweeps.api.optimize import optimize
    from sweeps.api.predict import predict
    from sweeps.api.report import report
    from sweeps.api.run import run
    from sweeps.api.sensitivity import sensitivity
    from sweeps.api.serve import serve
    from sweeps.api.simulate import simulate
    from sweeps.api.status import status
    from sweeps.api.submit import submit
    from sweeps.api.synthesize import synthesize
    from sweeps.api.train import train
    from sweeps.api.ui import ui
    from sweeps.api.uncertainty import uncertainty

__all__ = [
    "BemsweepError",
    "InputError",
    "ablate",
    "app",
    "architecture",
    "attach",
    "augment",
    "calibrate",
    "check",
    "export",
    "fill",
    "init",
    "inspect",
    "optimize",
    "predict",
    "report",
    "run",
    "sensitivity",
    "serve",
    "simulate",
    "status",
    "submit",
    "synthesize",
    "train",
    "ui",
    "uncertainty",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'sweeps' has no attribute '{name}'")
    return getattr(importlib.import_module(f"sweeps.api.{name}"), name)
