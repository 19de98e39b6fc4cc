"""A study of measurements, and the validation that needs no data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simulation import expressions
from simulation.errors import ConfigurationError, format_suggestion, prefix_error_path
from sweeps.study.data_schema import DataSettings
from sweeps.study.derived_columns import get_operand_columns, get_source_columns
from sweeps.study.document import StudyDocument
from sweeps.study.leakage import find_leaked_output, is_unknown_at_forecast
from sweeps.study.schema import DataStudyFile


@dataclass(frozen=True)
class DataStudy:
    """A validated study with a `data` block."""

    document: StudyDocument
    file: DataStudyFile
    bundle: dict[str, Any] | None = None
    """The measurements, already loaded by `sweeps.datasets`, for a machine without their files."""

    @property
    def directory(self) -> Path:
        """The base of the study's relative paths."""
        return self.document.path.parent


def validate_data_settings(data: DataSettings) -> None:
    """Raise ConfigurationError for the first invalid reference between the keys of `data`."""
    _validate_derivation_order(data)
    with prefix_error_path("data", "only"):
        expressions.parse(data.only or "1")
    if not data.inputs and not data.forecast:
        raise ConfigurationError("`inputs` is missing.", ("data",))
    names = [*data.inputs, *data.outputs]
    if duplicates := {name for name in names if names.count(name) > 1}:
        raise ConfigurationError(
            f'"{min(duplicates)}" is listed twice among the inputs and outputs.', ("data", "inputs")
        )
    for name in data.inputs:
        with prefix_error_path("data", "derive", name):
            _validate_no_leakage(data, name)
    sensors = {column for name in data.inputs for column in (name, *get_source_columns(data, name))}
    for key, valid_names in (("accuracy", sensors), ("categories", set(data.inputs))):
        if unknown_names := set(getattr(data, key)) - valid_names:
            name = min(unknown_names)
            raise ConfigurationError(
                f'"{name}" is not an input.{format_suggestion(name, valid_names)}',
                ("data", key, name),
            )


def _validate_derivation_order(data: DataSettings) -> None:
    pending_names = set(data.derive)
    for name in data.derive:
        with prefix_error_path("data", "derive", name):
            if forward_references := get_operand_columns(data, name) & pending_names:
                raise ConfigurationError(
                    f"{min(forward_references)} must be derived above this, or under another name."
                )
        pending_names.remove(name)


def _validate_no_leakage(data: DataSettings, input_name: str) -> None:
    if data.forecast:
        if is_unknown_at_forecast(data, input_name):
            raise ConfigurationError(
                f"{input_name} depends on measurements that are not known when the forecast is "
                "made."
            )
    elif output := find_leaked_output(data, input_name):
        raise ConfigurationError(
            f"{input_name} holds the output {output} at the row's time or later. An output can "
            "enter an input only through a `lag` of at least `resample`; of at least 1d if the "
            "chain includes `daily`; and never through `occupancy`."
        )
