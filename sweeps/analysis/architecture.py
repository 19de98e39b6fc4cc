"""The architecture study: four experiments that each vary one factor of a base neural network.

The factors are those of the paper on ANN architecture for building layouts: the grouping of
outputs, the number of samples, the number of hidden neurons, and the normalization.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cut_tree, linkage

from simulation.errors import format_suggestion
from surrogate.data.dataset import Dataset, IndexArray
from surrogate.errors import FitError
from surrogate.training.candidate import Candidate, fit_candidate
from surrogate.training.metrics import compute_regression_metrics
from surrogate.training.splits import HELD_OUT_FRACTION, MIN_ROWS
from sweeps.errors import InputError
from sweeps.study.arguments import ArchitectureSettings

OutputGroups = tuple[tuple[int, ...], ...]
"""For each network, the indices of the outputs that it predicts."""

_NEURONS_PER_INPUT = (1, 1.5, 2, 2.5, 3, 4)
_BASE_NEURONS_PER_INPUT = 3
_MIN_TEST_FRACTION = 0.2
_MAX_TEST_ROWS = 2000
_MAX_DEFAULT_SAMPLE_COUNT = 1000
_NORMALIZATIONS = {
    "both": {"input_scaling": "minmax", "output_scaling": "minmax"},
    "inputs only": {"input_scaling": "minmax", "output_scaling": "none"},
    "outputs only": {"input_scaling": "none", "output_scaling": "minmax"},
    "neither": {"input_scaling": "none", "output_scaling": "none"},
}


@dataclass(frozen=True, kw_only=True)
class NetworkConfig:
    groups: OutputGroups
    sample_count: int
    neuron_count: int
    normalization: str = "both"

    def to_record(self) -> dict[str, Any]:
        """Return the form that is hashed and logged. Its keys and their order must not change."""
        return {
            "groups": self.groups,
            "samples": self.sample_count,
            "neurons": self.neuron_count,
            "normalised": self.normalization,
        }


@dataclass(frozen=True)
class ArchitecturePlan:
    base: NetworkConfig
    configs: dict[str, dict[str, NetworkConfig]]
    """By factor, and then by level."""
    permutations: list[IndexArray]
    """For each repeat, shuffled rows. Samples come from the start, and test rows from the end."""
    test_row_count: int

    def list_configs(self) -> list[NetworkConfig]:
        """Return the distinct configurations."""
        configs = (config for levels in self.configs.values() for config in levels.values())
        return list(dict.fromkeys(configs))


def resolve_output_groups(
    named_groups: Sequence[Sequence[str]], output_names: list[str]
) -> OutputGroups | None:
    """Convert names to indices, and give each remaining output its own group.

    Returns:
        None if `named_groups` names no output.

    Raises:
        InputError: A name is not an output, or occurs twice.
    """
    names = [name for group in named_groups for name in group]
    for name in names:
        if name not in output_names:
            raise InputError(f'"{name}" is not an output.{format_suggestion(name, output_names)}')
        if names.count(name) > 1:
            raise InputError(f'"{name}" is in more than one group.')
    if not names:
        return None
    groups = [*named_groups, *([name] for name in output_names if name not in names)]
    return tuple(tuple(map(output_names.index, group)) for group in groups if group)


def build_architecture_plan(
    data: Dataset, groups: OutputGroups | None, settings: ArchitectureSettings
) -> ArchitecturePlan:
    """Choose the levels of each factor, and the rows of each repeat.

    Args:
        groups: The level "grouped". By default, the outputs are clustered by correlation.

    Raises:
        InputError: `data` has too few distinct rows for the sample sizes.
    """
    # A repeated design could otherwise occur both in a sample and in the test rows.
    distinct_rows = np.unique(data.compute_row_keys(), return_index=True)[1]
    sample_counts = _choose_sample_counts(len(distinct_rows), settings)
    input_count = len(data.inputs)
    default_neuron_counts = {max(2, round(ratio * input_count)) for ratio in _NEURONS_PER_INPUT}
    neuron_counts = sorted(set(settings.neurons) or default_neuron_counts)
    base_neuron_count = _BASE_NEURONS_PER_INPUT * input_count
    base = NetworkConfig(
        groups=tuple((index,) for index in range(len(data.outputs))),
        sample_count=settings.base_samples or sample_counts[-1],
        neuron_count=min(neuron_counts, key=lambda count: abs(count - base_neuron_count)),
    )
    configs = {}
    if len(data.outputs) > 1:
        groupings = {
            "separate": base.groups,
            "grouped": groups or _cluster_outputs(data),
            "combined": (tuple(range(len(data.outputs))),),
        }
        if groupings["grouped"] in (groupings["separate"], groupings["combined"]):
            del groupings["grouped"]
        configs["outputs"] = {name: replace(base, groups=groupings[name]) for name in groupings}
    configs["samples"] = {str(count): replace(base, sample_count=count) for count in sample_counts}
    configs["neurons"] = {str(count): replace(base, neuron_count=count) for count in neuron_counts}
    configs["normalisation"] = {name: replace(base, normalization=name) for name in _NORMALIZATIONS}
    random = np.random.default_rng(settings.seed)
    permutations = [random.permutation(distinct_rows) for _ in range(settings.repeats)]
    test_row_count = min(len(distinct_rows) - sample_counts[-1], _MAX_TEST_ROWS)
    return ArchitecturePlan(base, configs, permutations, test_row_count)


def _choose_sample_counts(row_count: int, settings: ArchitectureSettings) -> list[int]:
    max_count = int(row_count * (1 - _MIN_TEST_FRACTION))
    counts = set(settings.samples)
    if not counts:
        if max_count < 2 * MIN_ROWS:
            raise InputError(
                f"The architecture study needs about 30 distinct designs, but only {row_count} "
                "are outside the test set."
            )
        largest = min(max_count, _MAX_DEFAULT_SAMPLE_COUNT)
        sizes = np.geomspace(max(MIN_ROWS, largest / 10), largest, 6)
        counts = set(sizes.round().astype(int).tolist())
    if settings.base_samples:
        counts.add(settings.base_samples)
    if min(counts) < MIN_ROWS or max(counts) > max_count:
        raise InputError(
            f"Sample sizes must lie from {MIN_ROWS} to {max_count}, which leaves rows to hold out; "
            f"got {min(counts) if min(counts) < MIN_ROWS else max(counts)}."
        )
    return sorted(counts)


def _cluster_outputs(data: Dataset) -> OutputGroups:
    """Split the outputs into two groups by their absolute correlation."""
    with np.errstate(all="ignore"):
        distances = 1 - np.abs(np.nan_to_num(np.corrcoef(data.y.T)))
    tree = linkage(distances[np.triu_indices_from(distances, 1)].clip(0), "average")
    labels = cut_tree(tree, 2)[:, 0]
    return tuple(tuple(np.flatnonzero(labels == label).tolist()) for label in np.unique(labels))


def evaluate_config(
    data: Dataset, plan: ArchitecturePlan, config: NetworkConfig, seed: int
) -> dict[str, Any]:
    """Train all repeats of `config` as one batch, and score them.

    Returns:
        The columns of a table with one row for each repeat and output.
    """
    # As in the paper, 70% of a sample is fitted, 15% is for early stopping, and 15% is unused.
    params = {
        "trainer": "lm",
        "decay": 0.0,
        "layers": 1,
        "activation": "tanh",
        "members": 1,
        "neurons": config.neuron_count,
        "grouping": "combined",
        "as_numbers": True,
        **_NORMALIZATIONS[config.normalization],
        "check_share": HELD_OUT_FRACTION / (1 - HELD_OUT_FRACTION),
    }
    training_count = round(config.sample_count * (1 - HELD_OUT_FRACTION))
    training_subsets = [permutation[:training_count] for permutation in plan.permutations]
    rows = []
    for group in config.groups:
        outputs = [data.outputs[index] for index in group]
        group_data = replace(data, outputs=outputs, y=data.y[:, group])
        with warnings.catch_warnings(action="ignore"):
            networks = fit_candidate(Candidate("ann", params, seed), group_data, training_subsets)
        for repeat, network in enumerate(networks):
            permutation = plan.permutations[repeat]
            sample = group_data.select_rows(permutation[: config.sample_count])
            test = group_data.select_rows(permutation[-plan.test_row_count :])
            try:
                sample_predictions = network.predict(sample.x)
                test_predictions = network.predict(test.x)
            except FitError:
                sample_predictions = np.zeros_like(sample.y)
                test_predictions = np.zeros_like(test.y)
            for index, column in enumerate(outputs):
                on_sample = compute_regression_metrics(
                    sample.y[:, index], sample_predictions[:, index]
                )
                on_test = compute_regression_metrics(test.y[:, index], test_predictions[:, index])
                # R is undefined for a network that predicts a constant, and counts as 0.
                scores = (on_sample["r"] or 0.0, on_test["r"] or 0.0, on_test["error"])
                rows.append((repeat, column.name, *scores))
    columns = ["repeat", "output", "r_all_rows", "r_held_out", "error_held_out"]
    table = pd.DataFrame(rows, columns=columns).astype({"error_held_out": float})
    return dict(table.to_dict("list"))
