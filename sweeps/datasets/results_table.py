"""Simulation results as a table with one row for each design."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from sweeps.execution.sweep import ResultRow
from sweeps.study.loader import Study
from sweeps.study.outputs import RESULT_COLUMNS


@dataclass(frozen=True)
class ResultsTable:
    """The content of results.csv, with the metadata of its columns."""

    frame: pd.DataFrame
    """The columns are `id`, the parameters, `output_columns` and `RESULT_COLUMNS`."""
    output_columns: list[str]
    units: dict[str, str]
    """The unit of each column that has one."""
    constants: dict[str, float]
    """Formula operands that are equal for all designs, and therefore have no column."""

    @property
    def successful_rows(self) -> pd.DataFrame:
        return self.frame[self.frame["status"] == "ok"]

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        """Invert `to_frame`, for example on the content of results.parquet."""
        return cls(frame, frame.attrs["outputs"], frame.attrs["units"], frame.attrs["constants"])

    def to_frame(self) -> pd.DataFrame:
        """Return the form that users and results.parquet get, with the metadata in `attrs`."""
        frame = self.frame.copy(deep=False)
        frame.attrs = {
            "units": self.units,
            "outputs": self.output_columns,
            "constants": self.constants,
        }
        return frame


def build_results_table(study: Study, rows: Sequence[ResultRow]) -> ResultsTable:
    """Tabulate `rows` in their order, and evaluate the formula outputs of `study` for each."""
    parameters = study.file.parameters
    outputs = study.outputs
    output_values = [outputs.evaluate_formulas(design, result.values) for _, design, result in rows]
    columns = outputs.list_columns(output_values)
    records = [
        (
            design_id,
            *(
                str(design[name]) if parameter.is_categorical else design[name]
                for name, parameter in parameters.items()
            ),
            *(values.get(column, math.nan) for column in columns),
            "ok" if result.ok else "failed",
            result.error,
            result.severe,
            round(result.seconds, 3),
        )
        for (design_id, design, result), values in zip(rows, output_values, strict=True)
    ]
    frame = pd.DataFrame(records, columns=["id", *parameters, *columns, *RESULT_COLUMNS])
    # An operand that only formulas use keeps its column if it differs between designs.
    constants = {
        column: float(frame[column].max())
        for column in columns
        if outputs.get_output_name(column) not in outputs.declared
        and math.isclose(frame[column].min(), frame[column].max(), rel_tol=1e-9)
    }
    return ResultsTable(
        frame.drop(columns=list(constants)),
        [column for column in columns if column not in constants],
        _collect_units(study, rows, columns),
        constants,
    )


def _collect_units(study: Study, rows: Sequence[ResultRow], columns: list[str]) -> dict[str, str]:
    """Return units by column. A unit in the study file overrides the simulator's."""
    units = {name: unit for *_, result in rows for name, unit in result.units.items()}
    units |= {name: parameter.unit or "" for name, parameter in study.file.parameters.items()}
    for column in columns:
        output = study.outputs.declared.get(study.outputs.get_output_name(column))
        if output and output.unit:
            units[column] = output.unit
    return {name: unit for name, unit in units.items() if unit}
