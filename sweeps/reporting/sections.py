"""Build the sections of a study's report, from its summary and the tables in its directory."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from surrogate.model import Model
from sweeps.datasets.results_table import ResultsTable
from sweeps.recording.analysis_tables import read_analysis_table
from sweeps.reporting.analysis_plots import plot_trade_offs
from sweeps.reporting.page import Block, Section
from sweeps.reporting.panels import MAX_PANELS, Units
from sweeps.reporting.sweep_sections import build_exploration_sections, build_simulation_section
from sweeps.reporting.table_views import TABLE_VIEWS
from sweeps.storage.summary_schema import DataSummary, StudySummary
from sweeps.storage.workspace import ANALYSIS_DIRECTORY
from sweeps.study.outputs import RESULT_COLUMNS

_METRIC_HEADINGS = {
    "rmse": "RMSE",
    "r2": "R²",
    "f1": "F1 (%)",
    "error": "error (%)",
    "coverage": "in interval (%)",
}


def build_sections(
    study_directory: Path, summary: StudySummary, staleness_warning: str | None
) -> Iterator[Section]:
    """Yield a section for each kind of result that the study has."""
    card = Model.load(study_directory / "model").card if "champion" in summary else None
    units = {column.name: column.unit for column in card.inputs + card.outputs} if card else {}
    results = _read_results(study_directory) if "designs" in summary else None
    if staleness_warning:
        note = "The errors and analyses below describe the champion as it was fitted."
        yield Section("Warning", [staleness_warning, note])
    if "designs" in summary:
        yield build_simulation_section(summary, results)
    if "data" in summary:
        yield _build_data_section(summary["data"])
    if card:
        yield _build_champion_section(summary)
    if results:
        units |= results.units
        outputs = results.output_columns
        inputs = [name for name in results.frame if name not in ("id", *outputs, *RESULT_COLUMNS)]
        inputs = _sort_by_importance(inputs, study_directory)
        yield from build_exploration_sections(results.successful_rows, inputs, outputs, units)
    elif card and "data" not in summary and (study_directory / "table.csv").exists():
        rows = read_analysis_table(study_directory / "table.csv")
        outputs = [column.name for column in card.outputs if column.name in rows]
        inputs = [column.name for column in card.inputs if column.name in rows]
        inputs = _sort_by_importance(inputs, study_directory)
        yield from build_exploration_sections(rows, inputs, outputs, units)
    for name in TABLE_VIEWS:
        path = study_directory / ANALYSIS_DIRECTORY / f"{name}.csv"
        if path.exists():
            yield _build_analysis_section(name, read_analysis_table(path), summary, units)


def _read_results(study_directory: Path) -> ResultsTable | None:
    path = study_directory / "results.parquet"
    return ResultsTable.from_frame(pd.read_parquet(path)) if path.exists() else None


def _sort_by_importance(inputs: list[str], study_directory: Path) -> list[str]:
    path = study_directory / ANALYSIS_DIRECTORY / "importance.csv"
    if not path.exists():
        return inputs
    importances = read_analysis_table(path).groupby("input")["share"].max()
    return sorted(inputs, key=lambda name: -importances.get(name, 0))


def _build_analysis_section(
    name: str, table: pd.DataFrame, summary: StudySummary, units: Units
) -> Section:
    view = TABLE_VIEWS[name]
    if name == "optimization_runs" and "objectives" in summary:
        figure = plot_trade_offs(table, summary["objectives"], summary["optimized_units"])
    else:
        figure = view.plot(table, units) if view.plot else None
    notes = summary.get("remarks", {}).get(name)
    blocks: list[Block] = [block for block in (notes, view.caption, figure) if block]
    if figure is None or view.shows_table:
        blocks.append(table.rename(columns=view.headings))
    elif "output" in table and table["output"].nunique() > MAX_PANELS:
        blocks.append(
            f"The first {MAX_PANELS} outputs are shown; all are in {ANALYSIS_DIRECTORY}/{name}.csv."
        )
    return Section(view.title, blocks)


def _build_data_section(data: DataSummary) -> Section:
    lines = [
        f"{data['rows']:,} rows; {data['training_rows']:,} for training, in {data['folds']} folds.",
        f"{data['test_rows']:,} rows for testing: {data['held_out']}.",
    ]
    for name, count in data["missing"].items():
        if count:
            lines.append(f"{name} is missing in {count:,} rows.")
    if data["repaired"]:
        lines.append(f"{data['repaired']:,} rows have a repaired value, and are never scored.")
    if method := data.get("filled_by"):
        lines.append(f"Gaps in the training rows are filled by {method}, and never scored.")
    return Section("Data", [lines])


def _build_champion_section(summary: StudySummary) -> Section:
    champion = summary["champion"]
    rows = []
    for output, metrics in summary["metrics"].items():
        row = {"output": output, "unit": champion["units"][output] or ""}
        row |= {
            heading: metrics[key] for key, heading in _METRIC_HEADINGS.items() if key in metrics
        }
        for baseline, baseline_metrics in summary["baselines"].items():
            row[f"error of {baseline} (%)"] = baseline_metrics[output]["error"]
        rows.append(row | {"model": champion["families"][output]})
    if champion["version"] is None:
        subject = f"The champion of {summary['name']} (not yet registered in MLflow)"
    else:
        subject = f"Version {champion['version']} of {summary['name']}"
    is_classifier = _METRIC_HEADINGS["f1"] in rows[0]
    error = "misclassification rate" if is_classifier else "RMSE over the standard deviation"
    caption = (
        f"{subject}, after {summary['trials']['total']} trials, on {champion['test_rows']:,} test "
        f"rows. The error is the {error}. About 90% of the rows should lie in their interval. "
        "Linear regression and the mean are baselines."
    )
    return Section("Champion", [caption, pd.DataFrame(rows)])
