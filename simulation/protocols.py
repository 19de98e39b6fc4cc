"""The interfaces that simulators implement, and the result that they return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from simulation.spec import Design

VERSION_WARNING_KEY = "remark"
"""The key in `Simulator.get_versions()` whose value is a warning to show to the user."""

NUMBER_PATTERN = r"[-+]?\d[\d./:]*(?:[eE][-+]?\d+)?"
"""Matches the numbers, dates and times that are masked to group error messages."""

FidelityConfig = Mapping[str, Any]
"""The settings of a low-fidelity simulator, as JSON values.

"label" describes them in words. The error is expected to be proportional to "coarseness".
"""


class EngineMessage(NamedTuple):
    """A Severe error or a location warning from the engine's error file."""

    category: Literal["severe", "location"]
    group_key: str
    """Equal for messages that report the same problem, in any simulation."""
    text: str


@dataclass(frozen=True, kw_only=True)
class SimulationResult:
    """The result of one simulation. A failure is returned too, with its reason in `error`."""

    values: Mapping[str, float] = field(default_factory=dict)
    """By column: an output's name, followed by a dot and a key or month if it has several."""
    units: Mapping[str, str] = field(default_factory=dict)
    series: Mapping[str, bytes] = field(default_factory=dict)
    """For each output that is not reduced: Parquet with the columns key, time, value and unit."""
    error: str = ""
    log: str = ""
    """The engine's error file or the traceback, for a failed simulation."""
    transient: bool = False
    """Whether the failure may not recur (a timeout, a lost worker), and so must not be cached."""
    killed: bool = False
    """Whether an external signal ended the engine, so that an immediate retry may succeed."""
    severe: int = 0
    """Number of Severe errors that the engine reported."""
    engine_messages: Sequence[EngineMessage] = ()
    """At most one message for each `group_key`."""
    seconds: float = 0.0
    """Wall-clock duration of the simulation."""
    days: int | None = None
    """Number of simulated days in the reporting year, if the simulator reports it."""
    scratch_bytes: int = 0
    """Size of the simulation's temporary files."""
    auxiliary_outputs: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Results at a finer resolution, from the simulators of a `MultiFidelitySimulator`."""

    @property
    def ok(self) -> bool:
        """Whether the simulation succeeded."""
        return not self.error


class Simulator(Protocol):
    """Evaluates designs. It holds the content of its files, so it can run on another machine."""

    def compute_key(self, design: Design) -> str:
        """Return a hash of everything that can change the results of `design`."""

    def compute_output_keys(self) -> dict[str, str]:
        """Return a hash of each output's definition, by output name."""

    def get_versions(self) -> dict[str, str]:
        """Return the engine's versions by name, and any warning under VERSION_WARNING_KEY."""

    def verify_designs(self, designs: Sequence[Design]) -> None:
        """Raise ConfigurationError if `designs`, which cover all options, reveal an error."""

    def list_targets(self, design: Design) -> dict[str, list[str]]:
        """Return, for each parameter, the parts of the model that it changes in `design`."""

    def simulate(self, design: Design, output_directory: Path | None = None) -> SimulationResult:
        """Evaluate `design`. A failure of the simulation is returned, not raised.

        Args:
            design: A value or option label for each parameter.
            output_directory: Where to keep the simulation's files. By default they are deleted.

        Raises:
            MissingEngineError: This machine lacks the engine.
            OSError: The disk is full.
        """


class DesignRules(Protocol):
    """A simulator's constraints on designs, in addition to the study's `constraints`."""

    @property
    def key(self) -> str:
        """Hash of everything that determines which designs are feasible."""

    def find_violation(self, design: Design) -> str | None:
        """Return the first rule that `design` violates, worded as the condition that must hold."""


class LowFidelityUnavailableError(Exception):
    """No low-fidelity simulator can be derived. The message is a clause that gives the reason."""


@runtime_checkable
class MultiFidelitySimulator(Protocol):
    """A simulator that can derive low-fidelity simulators from itself."""

    def enable_auxiliary_outputs(self) -> Simulator:
        """Return a simulator with the same keys and values that also gives auxiliary outputs."""

    def propose_fidelity_configs(
        self, pilot: Sequence[tuple[Design, SimulationResult]]
    ) -> list[FidelityConfig]:
        """Return candidate configurations, fastest first.

        Args:
            pilot: High-fidelity results with auxiliary outputs.

        Raises:
            LowFidelityUnavailableError: The model cannot be simulated at a lower fidelity.
        """

    def create_low_fidelity_simulator(self, config: FidelityConfig) -> Simulator:
        """Return a simulator of approximate values, with auxiliary outputs to help correct them."""


@runtime_checkable
class ModelWriter(Protocol):
    """A simulator that can write a design as a model file for use outside bemsweep."""

    def write_model(self, design: Design, directory: Path, name: str) -> None:
        """Write the model `name` and the files that it needs. Designs may share `directory`."""
