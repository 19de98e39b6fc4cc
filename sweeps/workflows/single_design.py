"""Simulate one design of a study on the driver, for `simulate --design`."""

from contextlib import closing
from pathlib import Path

from sweeps.adaptive.plan_store import load_high_fidelity_designs
from sweeps.datasets.results_table import ResultsTable, build_results_table
from sweeps.datasets.series_file import SERIES_FILE, write_series_file
from sweeps.design.plan import plan_designs, select_covering_designs
from sweeps.design.space import ParameterSpace
from sweeps.errors import InputError
from sweeps.execution.engine_messages import summarize_engine_messages, warn_about_engine_messages
from sweeps.storage.study_state import StudyState
from sweeps.storage.summary_schema import EngineMessageSummary
from sweeps.storage.workspace import Workspace
from sweeps.study.loader import Study


def simulate_single_design(
    study: Study, workspace: Workspace, design_id: int, output_directory: Path | None
) -> tuple[ResultsTable, EngineMessageSummary]:
    """Simulate the design `design_id`, bypassing the result cache.

    Args:
        output_directory: Receives all files of the simulation; None discards them.

    Returns:
        A table with one row, and the summary of the engine's messages.

    Raises:
        InputError: The study has no design with this id.
    """
    simulator = study.build_simulator()
    with closing(StudyState(workspace.get_state_file(study.file.name))) as state:
        sampled_designs = plan_designs(study, state)
        designs = sampled_designs
        if study.file.design.kind == "adaptive":
            with study.add_source_location():
                designs = load_high_fidelity_designs(study.file, simulator, state)
    if not 1 <= design_id <= len(designs):
        raise InputError(f"There is no design {design_id}: the ids run from 1 to {len(designs)}.")
    with study.add_source_location():
        space = ParameterSpace.from_study_file(study.file)
        simulator.verify_designs(select_covering_designs(sampled_designs, space))
    design = designs[design_id - 1]
    result = simulator.simulate(design, output_directory)
    if output_directory and result.series:
        series = ((design_id, name, parquet) for name, parquet in result.series.items())
        write_series_file(series, output_directory / SERIES_FILE)
    messages = summarize_engine_messages([(design_id, result)])
    warn_about_engine_messages(messages)
    return build_results_table(study, [(design_id, design, result)]), messages
