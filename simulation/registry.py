"""The simulators that `simulator.kind` can name, and their construction from settings."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from simulation.command import CommandSettings, CommandSimulator
from simulation.energyplus.settings import EnergyPlusSettings
from simulation.errors import ConfigurationError
from simulation.layout.settings import LayoutSettings
from simulation.protocols import DesignRules, Simulator
from simulation.python_function import PythonSettings, PythonSimulator
from simulation.settings import normalize_keys
from simulation.spec import Output, ParameterBinding

if TYPE_CHECKING:
    from simulation.layout.site import Site


def _normalize_kind(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    data = normalize_keys(data, ["kind"])
    return data | {"kind": str(data["kind"]).lower()} if "kind" in data else data


SimulatorSettings = Annotated[
    EnergyPlusSettings | PythonSettings | CommandSettings | LayoutSettings,
    Field(discriminator="kind"),
    BeforeValidator(_normalize_kind),
]


def build_simulator(
    settings: SimulatorSettings,
    study_directory: Path,
    bindings: Mapping[str, ParameterBinding],
    outputs: Mapping[str, Output],
) -> Simulator:
    """Read the files that `settings` names, and return the simulator of its kind.

    Args:
        settings: The study's `simulator` block.
        study_directory: The base of the relative paths in `settings`.
        bindings: By parameter name.
        outputs: The outputs to simulate, without formulas.

    Raises:
        ConfigurationError: A file is missing, or the simulator rejects a parameter or an output.
    """
    # The imports are lazy so that reading a study file does not load eppy, numpy and pandas.
    match settings:
        case EnergyPlusSettings():
            from simulation.energyplus.simulator import EnergyPlusSimulator

            return EnergyPlusSimulator(settings, study_directory, bindings, outputs)
        case PythonSettings():
            return PythonSimulator.from_settings(settings, study_directory, bindings, outputs)
        case CommandSettings():
            return CommandSimulator.from_settings(settings, study_directory, bindings, outputs)
        case LayoutSettings():
            site = _build_site(settings, bindings)
            from simulation.layout.simulator import LayoutSimulator

            return LayoutSimulator(site, study_directory, outputs)


def build_design_rules(
    settings: SimulatorSettings, bindings: Mapping[str, ParameterBinding]
) -> DesignRules | None:
    """Return the simulator's own constraints on designs, or None if it has none.

    Raises:
        ConfigurationError: `settings` or `bindings` is invalid for this simulator.
    """
    return _build_site(settings, bindings) if isinstance(settings, LayoutSettings) else None


def _build_site(settings: LayoutSettings, bindings: Mapping[str, ParameterBinding]) -> Site:
    if not all(map(find_spec, ("pyradiance", "shapely"))):
        raise ConfigurationError(
            "Layouts need an extra: in bemsweep's directory, run `pip install '.[layout]'`.",
            ("simulator", "kind"),
        )
    from simulation.layout.site import Site

    return Site(settings, bindings)
