"""Read bills and other measured values, and match them to the result columns of a study."""

import logging
import math
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from simulation.spec import Design
from simulation.units import is_power
from surrogate.data.dataset import Array
from surrogate.data.table import Table
from surrogate.data.table_files import normalize_name
from sweeps.analysis.calibration.billing_periods import Period, find_period_columns, read_periods
from sweeps.design.design_file import read_parameter_column
from sweeps.design.space import ParameterSpace
from sweeps.errors import InputError
from sweeps.readers.table import load_table
from sweeps.study.loader import Study

logger = logging.getLogger(__name__)

MAX_OBSERVED_ROWS = 1000
_MAX_UNDATED_REPLICATES = 11  # twelve rows are most likely months
_DATING_ADVICE = "For bills, give each row's first and last day in columns named `start` and `end`."


@dataclass(frozen=True)
class Observations:
    """Measured values, each matched to a result column and a case."""

    measurements: pd.DataFrame
    """A row for each value, with `output`, `row`, `case`, `column` and `measured`.

    Dated values also have `first_day` and `last_day`.
    """
    cases: list[Design]
    """The distinct parameter values in the table, for example those of several rooms."""
    study: Study
    """The study, with its outputs changed to produce each `column` of `measurements`."""

    @property
    def has_periods(self) -> bool:
        return "first_day" in self.measurements


def read_observations(study: Study, source: Path | pd.DataFrame) -> Observations:
    """Read the table `source`, whose columns are outputs and parameters of `study`, and dates.

    Raises:
        InputError: The table is too large, has no measured value, or has ambiguous periods.
    """
    file = study.file
    table = load_table(source, ["start", "end", *file.outputs, *file.parameters], has_results=True)
    if len(table) > MAX_OBSERVED_ROWS:
        raise InputError(
            f"{table.source} has {len(table):,} rows; the limit is {MAX_OBSERVED_ROWS:,}."
        )
    date_columns = _find_date_columns(study, table)
    outputs = _find_output_columns(study, table, is_dated=bool(date_columns))
    cases, case_indices = _read_cases(study, table)
    parameters = [name for name in file.parameters if table.has_column(name)]
    year_columns = ["year"] if len(date_columns) == 1 else []
    _warn_about_unused_columns(table, [*outputs, *parameters, *date_columns, *year_columns])
    rows = pd.DataFrame({"row": table.cells.index, "case": case_indices})
    if date_columns:
        periods = read_periods(table, date_columns, case_indices, file.calibrate.dates)
        rows[["first_day", "last_day"]] = periods
        distinct_periods = sorted(set(periods))
        suffixes = [f".{distinct_periods.index(period) + 1:02}" for period in periods]
        study = _split_outputs_by_period(study, outputs, distinct_periods)
    else:
        _check_undated_rows(study, table, outputs, case_indices)
        suffixes = [""] * len(table)
    measurements = pd.concat(
        rows.assign(
            output=name,
            column=[name + suffix for suffix in suffixes],
            measured=table.get_numbers(name, allow_missing=True),
        )
        for name in outputs
    ).dropna(subset="measured")
    if measurements.empty:
        raise InputError(f"{table.source} holds no measured value.")
    return Observations(measurements.reset_index(drop=True), cases, study)


def _find_date_columns(study: Study, table: Table) -> list[str]:
    file = study.file
    declared = set(map(normalize_name, [*file.outputs, *file.parameters]))
    candidates = [
        name
        for name in map(str, table.cells)
        if normalize_name(name) not in declared
        and study.outputs.get_output_name(name) not in file.outputs
    ]
    return find_period_columns(table, candidates, is_strict=file.simulator.kind == "energyplus")


def _find_output_columns(study: Study, table: Table, *, is_dated: bool) -> list[str]:
    declared = {
        name: output
        for name, output in study.file.outputs.items()
        if is_dated or not output.is_series
    }
    columns = [
        name
        for name, output in declared.items()
        if table.has_column(name) and (is_dated or not output.has_multiple_columns)
    ]
    if not is_dated:
        columns += [
            name
            for name in map(str, table.cells)
            if name not in declared and study.outputs.get_output_name(name) in declared
        ]
    if not columns:
        raise InputError(
            f"{table.source} has no column that is named as an output ({', '.join(declared)}); "
            f"it has {', '.join(map(str, table.cells.columns[:20]))}."
        )
    return columns


def _read_cases(study: Study, table: Table) -> tuple[list[Design], list[int]]:
    """Return the distinct parameter values in `table`, and the index of each row's case."""
    space = ParameterSpace.from_study_file(study.file)
    columns = {
        name: read_parameter_column(table, name, space)
        for name in study.file.parameters
        if table.has_column(name)
    }
    frame = pd.DataFrame(columns, index=range(len(table)), dtype=object)
    rows = list(map(tuple, frame.to_numpy().tolist()))
    distinct_rows = list(dict.fromkeys(rows))
    cases: list[Design] = [dict(zip(columns, row, strict=True)) for row in distinct_rows]
    return cases, list(map(distinct_rows.index, rows))


def _warn_about_unused_columns(table: Table, used_columns: list[str]) -> None:
    used = set(map(normalize_name, used_columns))
    unused = [str(name) for name in table.cells if name and normalize_name(name) not in used]
    if unused:
        logger.warning(f"Not an output or a parameter, and so not used: {', '.join(unused)}.")


def _check_undated_rows(study: Study, table: Table, outputs: list[str], cases: list[int]) -> None:
    """Treat repeated rows of a case as replicates, unless they are probably undated bills."""
    row_count = max(Counter(cases).values())
    if row_count == 1 or study.file.simulator.kind != "energyplus":
        return
    problem = f"{table.source} has {row_count} rows for the same parameter values, and no dates."
    are_means = all(_list_reductions(study, name) <= {"mean"} for name in outputs)
    if row_count > _MAX_UNDATED_REPLICATES and not are_means:
        raise InputError(f"{problem} {_DATING_ADVICE}")
    logger.warning(f"{problem} Each is compared with the whole run. {_DATING_ADVICE}")


def require_whole_run_values(observations: Observations, simulated: Array | float) -> None:
    """Reject undated values that appear to cover only parts of the run period.

    Raises:
        InputError: The sum of a case's values is closer to `simulated`, by ratio, than their mean.
    """
    study = observations.study
    if observations.has_periods or study.file.simulator.kind != "energyplus":
        return
    for (name, _), rows in observations.measurements.assign(total=simulated).groupby(
        ["output", "case"]
    ):
        mean = rows["measured"].mean()
        total = rows["total"].iloc[0]
        is_additive = _list_reductions(study, name) & {"sum", "hours"}
        if is_additive and len(rows) > 1 and 0 < mean < total / math.sqrt(len(rows)):
            raise InputError(
                f"The {len(rows)} undated values of {name} average {mean:,.5g}, and the whole run "
                f"gives {total:,.5g}, so they seem to be for parts of it. {_DATING_ADVICE}"
            )


def _list_reductions(study: Study, column: str) -> set[str]:
    """Return the time reductions of the simulated outputs that `column` depends on."""
    reductions = set[str]()
    for name in study.outputs.expand_operands([study.outputs.get_output_name(column)]):
        if output := study.outputs.simulated.get(name):
            is_energy = not output.variable or "energy" in output.variable.lower()
            is_sum = is_energy and not is_power(output.unit)
            reductions.add(output.reduce or ("sum" if is_sum else "mean"))
    return reductions


def _split_outputs_by_period(
    study: Study, measured_names: list[str], periods: list[Period]
) -> Study:
    """Return `study` with only the outputs that `measured_names` need, each reduced by period."""
    if study.file.simulator.kind != "energyplus":
        raise InputError("Only EnergyPlus gives outputs by period: remove the date columns.")
    required_names = study.outputs.expand_operands(measured_names)
    outputs = {}
    for name, output in study.file.outputs.items():
        if name not in required_names:
            continue
        if output.across == "each" or (output.table and name in measured_names):
            raise InputError(f"{name} is not a single time series, so it has no value per period.")
        changes = {"by": periods, "reduce": None if output.is_series else output.reduce}
        outputs[name] = output.model_copy(update=changes if output.meter or output.variable else {})
    return replace(study, file=study.file.model_copy(update={"outputs": outputs}))
