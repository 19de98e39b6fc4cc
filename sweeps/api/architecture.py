"""`architecture`: measure how four design factors affect a neural network."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from sweeps.datasets.training_data import build_table_dataset
from sweeps.errors import translate_errors
from sweeps.readers.table import load_table
from sweeps.recording.services import Services
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.study.arguments import (
    ArchitectureSettings,
    parse_names,
    resolve_study_name,
    validate_settings,
)
from sweeps.study.loader import is_study_path, load_study


@translate_errors()
def architecture(
    source: str | Path | pd.DataFrame,
    *,
    inputs: str | Sequence[str] = (),
    outputs: str | Sequence[str] = (),
    name: str | None = None,
    groups: Sequence[str | Sequence[str]] = (),
    samples: str | Sequence[int] = (),
    neurons: str | Sequence[int] = (),
    base_samples: int | None = None,
    repeats: int = 30,
    seed: int = 0,
    retry_failed: bool = False,
    workspace: str | Path = DEFAULT_WORKSPACE,
    address: str | None = None,
    tracking_uri: str | None = None,
) -> pd.DataFrame:
    """Vary the output grouping, sample size, neuron count and normalization of a base network.

    Args:
        source: A study file, whose pending designs are simulated first; or a table.
        inputs: The input columns of a table.
        outputs: The output columns of a table.
        name: The study name for a table. By default, the name of its file.
        groups: Lists of outputs that share a network. An output in no group gets its own network.
            By default, the outputs form two groups by correlation.
        samples: The sample sizes to compare. By default, six sizes of up to 1,000 rows.
        neurons: The hidden neuron counts to compare. By default, 1 to 4 for each input.
        base_samples: The sample size of the base network. By default, the largest of `samples`.
        repeats: Number of random samples that each level is trained on.
        seed: Seed of the samples and the networks.
        retry_failed: Simulate cached failures again.
        workspace: Directory that holds the results of all studies.
        address: Address of a Ray cluster. By default `RAY_ADDRESS`, or else a local Ray.
        tracking_uri: MLflow tracking URI. By default `MLFLOW_TRACKING_URI`, or else SQLite in
            the workspace.

    Returns:
        One row for each level of each factor. `attrs["summary"]` holds the ranking of the factors
        and the advice.

    Raises:
        InputError: An argument is invalid, there are too few rows, or the design is adaptive.
    """
    settings = validate_settings(
        ArchitectureSettings,
        samples=parse_names(samples),
        neurons=parse_names(neurons),
        base_samples=base_samples,
        repeats=repeats,
        seed=seed,
    )
    input_names = parse_names(inputs)
    output_names = parse_names(outputs)
    named_groups = [parse_names(group) for group in groups]
    services = Services(address, tracking_uri)
    from sweeps.workflows.architecture import run_architecture_on_study, run_architecture_on_table

    has_columns = bool(input_names or output_names)
    if isinstance(source, pd.DataFrame) or has_columns or not is_study_path(Path(source)):
        table = load_table(source, [*input_names, *output_names], has_results=True)
        data, _ = build_table_dataset(table, input_names, output_names)
        study_name = resolve_study_name(name, source)
        return run_architecture_on_table(
            study_name, data, named_groups, settings, Workspace(workspace), services
        )
    return run_architecture_on_study(
        load_study(source),
        named_groups,
        settings,
        Workspace(workspace),
        services,
        retry_failed=retry_failed,
    )
