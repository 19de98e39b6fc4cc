"""The schema of a study's `summary.json`, which is also `attrs["summary"]` and `--json` output.

Every key is a public, stored name. Adding a key keeps the format version; removing a key or
changing its meaning needs a new version and a migration in `summary_file`.
"""

from typing import Any, NotRequired, TypedDict

SUMMARY_FORMAT_VERSION = 1
"""Version 0.1.0 wrote this format without the key `format_version`."""

FINAL_STATES = ("finished", "failed", "interrupted")
"""The values of `state` once a command has ended. Before that, `state` names a stage."""

CHAMPION_ANALYSES = ("sobol", "morris", "uncertainty", "comparison")
"""The keys of `tables` whose tables describe the champion, and are deleted when it changes."""

OutputMetrics = dict[str, dict[str, Any]]
"""Test metrics by output name, then by metric name. An undefined metric is None."""


class MessageGroup(TypedDict):
    """Engine messages that report the same problem."""

    count: int
    """The number of simulations that have the message."""
    design: int | None
    """The id of the first design that has the message; None for a low-fidelity simulation."""
    message: str


class EngineMessageSummary(TypedDict, total=False):
    """The engine's messages over a set of successful simulations, most frequent group first."""

    with_severe_errors: int
    severe_errors: list[MessageGroup]
    location_warnings: list[MessageGroup]


class FailureGroup(TypedDict):
    """Failed simulations that have the same cause."""

    count: int
    error: str


class SimulationSummary(EngineMessageSummary, total=False):
    """The counts of a study's high-fidelity simulations."""

    designs: int
    ok: int
    failed: int
    simulated_now: int
    """The number of simulations that the last command ran, as opposed to read from the cache."""
    days_simulated: int | None
    simulation_seconds: float
    failures: list[FailureGroup]


class PilotSummary(TypedDict):
    """The pilot's measurements of one fidelity level."""

    version: str
    """The label of the fidelity level."""
    cost: float
    """Run time as a fraction of that of a high-fidelity simulation."""
    disagreement: dict[str, float]
    """The discrepancy from the high-fidelity results, by output column."""


class AdaptiveSummary(TypedDict):
    """An adaptive design. In the keys, "full" is high fidelity and "cheap" is low fidelity."""

    budget: int | None
    minutes: float | None
    target_error: float | None
    spent: float
    """Simulation time in units of one high-fidelity simulation, like `budget`."""
    full_runs: int
    cheap_runs: int
    cheap_failed: int
    with_severe_errors: int
    severe_errors: list[MessageGroup]
    cheap_seconds: float
    cheap_simulated_now: int
    cheap_version: str | None
    """The label of the fidelity level that trains the model, if there is one."""
    full_only: str | None
    """The reason for using no low-fidelity simulations."""
    pilot: list[PilotSummary]
    target_met: NotRequired[bool]
    target_missed_by: NotRequired[list[str]]
    """The outputs whose test error exceeds `target_error`."""


class DataSummary(TypedDict):
    """The measurements of a study that has a `data` block. A forecast's rows are series."""

    rows: int
    groups: NotRequired[int]
    training_rows: int
    test_rows: int
    held_out: str
    """A description of the test set."""
    folds: int
    missing: dict[str, int]
    """The number of missing values, by column."""
    repaired: int
    filled_by: NotRequired[str]
    """The name of the imputation method."""
    c45_f1: NotRequired[dict[str, float]]
    """The F1 score of the C4.5 tree, by splitting protocol."""
    trends: NotRequired[dict[str, int]]
    """The number of training series, by trend."""


class RowCounts(TypedDict):
    """The sizes of the training set and the test set, and the number of folds."""

    fitted: int
    test: int
    folds: int


class SampleSizePoint(TypedDict):
    """A trial on the Pareto front of training set size and validation error."""

    samples: int
    error: float
    trial: int
    family: str


class ChampionSummary(TypedDict):
    """The registered model."""

    uri: str
    version: int | None
    """The version in the model registry; None until the model is registered."""
    key: NotRequired[str]
    """The content hash that identifies the model across MLflow stores. Absent in 0.1.0."""
    test_rows: int
    families: dict[str, str]
    """The family or weighted ensemble, by output."""
    units: dict[str, str | None]
    state: NotRequired[str]
    """Whether the model is stale. Only `status` adds this key and `warning`; neither is stored."""
    warning: NotRequired[str]


class ArchitectureSummary(TypedDict):
    """The findings of the `architecture` command."""

    base: dict[str, int]
    repeats: int
    held_out_rows: int
    groups: list[list[str]]
    ranking: list[dict[str, Any]]
    outlook: list[dict[str, Any]]
    advice: list[str]


class FillSummary(TypedDict):
    """The result of the `fill` command."""

    method: str
    filled: int
    errors: list[dict[str, Any]]
    """The rows of the table that ranks the imputation methods."""


class StudySummary(SimulationSummary, total=False):
    """The content of `summary.json`. Each stage adds its keys, so any key can be absent."""

    format_version: int
    name: str
    state: str
    stages: list[str]
    """The stages that the last command entered."""
    seconds: dict[str, float]
    """Wall-clock time by stage, summed over all commands."""
    run_id: str
    """The id of the study's parent run in MLflow."""

    remark: str
    """The simulator's warning about the engine version."""
    adaptive: AdaptiveSummary
    data: DataSummary

    rows: RowCounts
    trials: dict[str, int]
    """The number of trials in "total", and in each state that occurs."""
    optuna_study: str
    front: list[SampleSizePoint] | None
    champion: ChampionSummary
    metrics: OutputMetrics
    baselines: dict[str, OutputMetrics]
    diagnosed: str
    """The hash of the search that the diagnostic tables describe."""

    tables: dict[str, list[str]]
    """The names of the tables in the analysis directory, by analysis."""
    remarks: dict[str, list[str]]
    """The notes that the report shows above a table, by table name."""
    objectives: list[str]
    optimized_units: dict[str, str | None]
    forecasts: list[dict[str, Any]]
    """The rows of the table that compares the forecaster with its baselines."""
    architecture: ArchitectureSummary
    fill: FillSummary
