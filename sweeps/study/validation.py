"""Validate the references between the blocks of a study that simulates."""

import math

from simulation import expressions
from simulation.errors import ConfigurationError, format_suggestion, prefix_error_path
from simulation.registry import build_design_rules
from surrogate.data.card import list_prediction_columns
from sweeps.study.objectives import OptimizationProblem
from sweeps.study.outputs import RESULT_COLUMNS, StudyOutputs
from sweeps.study.schema import StudyFile

_MIN_BUDGET_PER_SCENARIO = 12


def validate_study(file: StudyFile) -> None:
    """Raise ConfigurationError for the first error that pydantic cannot find in a single block."""
    _validate_column_names(file)
    _validate_factorial_levels(file)
    _validate_constraints(file)
    outputs = StudyOutputs(file)  # validates the formulas
    OptimizationProblem(file)  # validates the `optimize` block
    _validate_calibrated_parameters(file)
    if file.design.kind == "adaptive":
        _validate_adaptive_design(file, outputs)


def _validate_column_names(file: StudyFile) -> None:
    """Require a distinct column, in results and predictions, for each parameter and output."""
    used_names = {"id", *RESULT_COLUMNS}
    used_names |= {
        column.casefold()
        for column in list_prediction_columns(file.outputs)
        if column not in file.outputs
    }
    used_prefixes = tuple(
        f"{name}."
        for name, output in file.outputs.items()
        if output.has_multiple_columns or output.formula
    )
    for block, names in (("outputs", file.outputs), ("parameters", file.parameters)):
        for name in names:
            if name.casefold() in used_names or name.startswith(used_prefixes) or not name.strip():
                raise ConfigurationError(
                    f'The table already has a column "{name}"; choose another name.', (block, name)
                )
            used_names.add(name.casefold())


def _validate_factorial_levels(file: StudyFile) -> None:
    if isinstance(file.design.levels, dict):
        for name in sorted(file.design.levels):
            with prefix_error_path("design", "levels", name):
                _validate_parameter_name(name, file)


def _validate_calibrated_parameters(file: StudyFile) -> None:
    for index, name in enumerate(file.calibrate.parameters or ()):
        with prefix_error_path("calibrate", "parameters", index):
            _validate_parameter_name(name, file)


def _validate_parameter_name(name: str, file: StudyFile) -> None:
    if name not in file.parameters:
        raise ConfigurationError(
            f'"{name}" is not a parameter.{format_suggestion(name, file.parameters)}'
        )


def _validate_constraints(file: StudyFile) -> None:
    if build_design_rules(file.simulator, file.bindings) and file.scenarios:
        raise ConfigurationError(
            "`role: scenario` is not allowed in a layout: its rules constrain every parameter.",
            ("parameters", next(iter(file.scenarios)), "role"),
        )
    options = {name: parameter.options for name, parameter in file.parameters.items()}
    for index, text in enumerate(file.constraints):
        with prefix_error_path("constraints", index):
            constraint = expressions.parse(text)
            constraint.validate_names(file.parameters)
            constraint.validate_options(options)
            if scenario_names := constraint.names & file.scenarios.keys():
                raise ConfigurationError(
                    f"{min(scenario_names)} is a scenario, so a constraint cannot use it: every "
                    "design runs in each scenario."
                )


def _validate_adaptive_design(file: StudyFile, outputs: StudyOutputs) -> None:
    if all(output.is_series for output in outputs.simulated.values()):
        raise ConfigurationError(
            "An adaptive design needs a reduced output to learn. Add one, or give "
            "`design: {samples: 100}`.",
            ("outputs",),
        )
    scenario_count = math.prod(len(parameter.options) for parameter in file.scenarios.values())
    min_budget = _MIN_BUDGET_PER_SCENARIO * scenario_count
    budget = file.design.stopping_criteria["budget"]
    if budget and budget < min_budget:
        raise ConfigurationError(
            f"As every design runs in each scenario, the budget must be at least {min_budget}.",
            ("design", "budget"),
        )
