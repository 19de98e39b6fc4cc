"""The schema of a study file. Field docstrings become the published reference."""

import re
import unicodedata
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, TypeAdapter, model_validator

from simulation.errors import format_suggestion
from simulation.registry import SimulatorSettings
from simulation.settings import OneOrMore, Settings
from simulation.spec import Output, ParameterBinding
from surrogate.families.registry import DEFAULT_FAMILIES, FAMILIES
from sweeps.study.data_schema import DataSettings
from sweeps.study.parameter import Parameter

MAX_DESIGNS = 1_000_000
MAX_ANALYSIS_BUDGET = 5000
MIN_BUDGET = 15
_DEFAULT_BUDGET = 100
_DEFAULT_BUDGET_WITH_TARGET = 500
_SAMPLING_KEYS = {"samples", "criterion", "iterations", "levels", "file"}
_WORKSPACE_ENTRIES = ("artifacts", "cache", "mlflow.db", "optuna.db")


def validate_study_name(name: str) -> str:
    """Return `name` normalized. It must be valid for a directory and for a registered model.

    Raises:
        ValueError: `name` is too long, has invalid characters, or is reserved by the workspace.
    """
    name = unicodedata.normalize("NFC", name)
    if not re.fullmatch(r"\w([\w .-]{0,98}\w)?", name):
        raise ValueError(
            "A name has at most 100 letters, digits and underscores, with spaces, dots or hyphens "
            f'only between them; got "{name}".'
        )
    if name.lower() in _WORKSPACE_ENTRIES:
        raise ValueError(f'"{name}" is reserved by the workspace; choose another name.')
    return name


def _validate_family(name: str) -> str:
    if name not in FAMILIES:
        raise ValueError(f'Unknown family "{name}".{format_suggestion(name, FAMILIES)}')
    return name


class DesignSettings(Settings):
    method: Literal["adaptive", "lhs", "sobol", "factorial"] | None = None
    """How designs are chosen. Default: lhs if `samples` or another sampling key is set, and
    otherwise adaptive."""
    budget: int | None = Field(default=None, ge=MIN_BUDGET, le=MAX_DESIGNS)
    """Adaptive: the simulation time to spend, in high-fidelity simulations, including the pilot
    and the test set. Default: 100, or 500 with `target_error`."""
    minutes: PositiveFloat | None = None
    """Adaptive: the wall-clock time to simulate, summed over all invocations. At least 15
    high-fidelity simulations are run."""
    target_error: PositiveFloat | None = None
    """Adaptive: stop once each output's RMSE is estimated below 0.9 times this percentage of its
    standard deviation."""
    samples: int = Field(default=200, ge=1, le=MAX_DESIGNS)
    """For lhs and sobol: the number of designs, all of which meet the constraints."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """The random seed of the designs."""
    criterion: Literal["center", "maximin", "centermaximin", "correlation", "lhsmu"] | None = None
    """For lhs: pyDOE2's criterion. The maximin criteria take at most 10,000 samples, and lhsmu
    takes 200."""
    iterations: PositiveInt = 5
    """The number of candidates that the maximin and correlation criteria choose from."""
    levels: Annotated[int, Field(ge=2)] | dict[str, Annotated[int, Field(ge=2)]] = 3
    """For a factorial: the number of values to take from each range, for all parameters or by
    name. By default every option and step is taken."""
    file: str | None = None
    """A table of designs, with a column for each parameter. Other columns are ignored."""
    max_failures: float = Field(default=0.5, ge=0, le=1)
    """The sweep stops, with exit status 2, once clearly more than this fraction fails."""

    @property
    def kind(self) -> str:
        """The effective method, or "file"."""
        if self.file:
            return "file"
        return self.method or ("lhs" if self.model_fields_set & _SAMPLING_KEYS else "adaptive")

    @property
    def stopping_criteria(self) -> dict[str, Any]:
        """The limits that end an adaptive design, by study key."""
        default = _DEFAULT_BUDGET_WITH_TARGET if self.target_error else _DEFAULT_BUDGET
        budget = self.budget or (None if self.minutes else default)
        return {"budget": budget, "minutes": self.minutes, "target_error": self.target_error}

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        allowed_keys = {
            "adaptive": {"method", "budget", "minutes", "target_error"},
            "lhs": {"method", "samples", "criterion", "iterations"},
            "sobol": {"method", "samples"},
            "factorial": {"method", "levels"},
            "file": {"file"},
        }[self.kind]
        if invalid_keys := self.model_fields_set - allowed_keys - {"seed", "max_failures"}:
            article = "an" if self.kind in ("adaptive", "lhs") else "a"
            raise ValueError(
                f"`{min(invalid_keys)}` does not apply to {article} {self.kind} design."
            )
        return self


class SearchSettings(Settings):
    families: OneOrMore[Annotated[str, AfterValidator(_validate_family)]] = Field(
        default=list(DEFAULT_FAMILIES), min_length=1
    )
    """The model families to try. Classification adds c45; forecasts use persistence,
    autoregression and lstm."""
    trials: PositiveInt | None = None
    """The total number of trials, over all runs of this study on the same table."""
    minutes: PositiveFloat | None = None
    """The search time after which no trial is started."""
    sample_size: bool = False
    """Also search the number of training rows, for the Pareto front of error against the number of
    simulations."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """The random seed of the initial weights, and of the split of new rows."""


class OptimizeSettings(Settings):
    minimize: OneOrMore[str] = []
    """Objectives to minimize: outputs, or expressions of outputs and parameters."""
    maximize: OneOrMore[str] = []
    """Objectives to maximize, in the same form."""
    subject_to: OneOrMore[str] = []
    """Conditions on outputs and parameters, such as "peak <= 40". They hold in every scenario."""
    over_scenarios: Literal["mean", "worst"] = "mean"
    """How an objective is aggregated over the scenarios."""
    budget: int = Field(default=80, ge=1, le=MAX_ANALYSIS_BUDGET)
    """The total number of simulations, in addition to those of the study's `design`."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """The random seed of the initial designs and of the search."""


class CalibrateSettings(Settings):
    observed: str | None = None
    """A table with a column for each measured output, and for bills their dates or months."""
    parameters: OneOrMore[str] | None = None
    """The parameters to fit. Default: all that are not columns of `observed`."""
    noise: float = Field(default=0.1, ge=0.01, le=50)
    """The minimum noise of a measured value, in percent. A poorer fit implies more noise."""
    dates: Literal["day-first", "month-first", "year-first"] | None = None
    """The order of the parts of ambiguous dates."""
    budget: int = Field(default=100, ge=MIN_BUDGET, le=MAX_ANALYSIS_BUDGET)
    """The total number of simulations."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """The random seed of the initial designs and of the posterior sampling."""


class StudyFile(Settings):
    """A study that simulates."""

    name: Annotated[str, AfterValidator(validate_study_name)]
    """The name of the study's directory, its MLflow experiment and its registered model."""
    simulator: SimulatorSettings
    """The simulator that evaluates a design."""
    parameters: dict[str, Parameter] = Field(min_length=1)
    """The parameters, by name."""
    constraints: OneOrMore[str] = []
    """Conditions that every design meets, such as "heating + 1 <= cooling"."""
    outputs: dict[str, Output] = Field(min_length=1)
    """The outputs of each simulation, by name."""
    design: DesignSettings = Field(default_factory=DesignSettings)
    """The designs to simulate."""
    search: SearchSettings = Field(default_factory=SearchSettings)
    """The search for the surrogate."""
    optimize: OptimizeSettings = Field(default_factory=OptimizeSettings)
    """The settings of the command `optimize`."""
    calibrate: CalibrateSettings = Field(default_factory=CalibrateSettings)
    """The settings of the command `calibrate`."""

    @property
    def bindings(self) -> dict[str, ParameterBinding]:
        return {name: parameter.binding for name, parameter in self.parameters.items()}

    @property
    def scenarios(self) -> dict[str, Parameter]:
        return {
            name: parameter
            for name, parameter in self.parameters.items()
            if parameter.role == "scenario"
        }


class DataStudyFile(Settings):
    """A study of measurements has `data` instead of a simulator, parameters, outputs and design."""

    name: Annotated[str, AfterValidator(validate_study_name)]
    """The name of the study's directory, its MLflow experiment and its registered model."""
    data: DataSettings
    """The measurements, and how they are prepared."""
    search: SearchSettings = Field(default_factory=SearchSettings)
    """The search for the model."""


def build_json_schema() -> dict[str, Any]:
    """Return the JSON Schema that is published as docs/study.schema.json."""
    return TypeAdapter(StudyFile | DataStudyFile).json_schema()
