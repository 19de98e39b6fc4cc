"""Propose the designs of `optimize`: fit an emulator, search it, and select from the result."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from simulation.errors import ConfigurationError, format_suggestion
from simulation.spec import Design, resolve_design
from surrogate.data.dataset import Array, IndexArray
from surrogate.model import Model
from sweeps.analysis.emulator import (
    MAX_EMULATOR_ROWS,
    Predictor,
    create_champion_predictor,
    fit_emulator,
    fit_residual_emulator,
)
from sweeps.analysis.optimization.pareto import (
    GeneticSearch,
    compute_pareto_ranks,
    select_candidates,
)
from sweeps.analysis.sequential_sweep import SequentialSweep
from sweeps.design.columns import build_design_matrix, build_input_columns
from sweeps.design.sampling import sample_latin_hypercube
from sweeps.design.space import ParameterSpace
from sweeps.study.objectives import OptimizationProblem
from sweeps.study.schema import DesignSettings

_UNDEFINED_VIOLATION = 1e6  # for a design whose objectives cannot be computed
_MIN_TRAINING_DESIGNS = 4


@dataclass(frozen=True)
class DesignRanking:
    """The successful designs of a sweep. Each array has one row for each of `design_ids`."""

    design_ids: IndexArray
    objectives: Array
    """Aggregated over scenarios, and negated where an objective is maximized."""
    violations: Array
    """Positive if a design violates `subject_to`."""
    ranks: IndexArray
    """0 on the Pareto front."""


class Optimizer:
    """Searches for the Pareto front of the `optimize` block of the study of `sweep`.

    Args:
        champion: If it predicts the needed outputs, the emulator learns only its residuals.
    """

    def __init__(self, sweep: SequentialSweep, champion: Model | None) -> None:
        file = sweep.study.file
        self.problem = OptimizationProblem(file)
        self._sweep = sweep
        self._champion = champion
        self._outputs = sweep.study.outputs
        self._settings = file.optimize
        self._inputs = build_input_columns(file)
        self._space = ParameterSpace.from_study_file(file).drop_scenarios()

    def run(self, study_results: pd.DataFrame) -> None:
        """Simulate until the budget is spent, or until every design has been simulated.

        Args:
            study_results: The content of results.csv, whose cached designs are reused for free.
        """
        self._sweep.reuse_cached_designs(self._extract_designs(study_results))
        self._sweep.resume()
        random = np.random.default_rng([self._settings.seed, self._sweep.spent_budget])
        search = GeneticSearch(self._space, len(self.problem.objectives), random)
        self._sweep.run(partial(self._propose_designs, search))

    def rank_designs(self) -> DesignRanking:
        """Rank the successful designs by their simulated results.

        Raises:
            ConfigurationError: An objective or a constraint reads a column that no result has.
        """
        entries = self._sweep.list_successful()
        designs = [entry.design for entry in entries]
        values = [[result.values for result in entry.results] for entry in entries]
        columns = {*self._outputs.evaluate_formulas(designs[0], values[0][0]), *designs[0]}
        if missing_columns := self.problem.columns - columns:
            name = min(missing_columns)
            raise ConfigurationError(
                f'The results have no column "{name}".{format_suggestion(name, columns)}',
                ("optimize",),
            )
        objectives, violations = self._evaluate_designs(designs, values)
        design_ids = np.array([entry.design_id for entry in entries])
        ranks = compute_pareto_ranks(objectives, violations)
        return DesignRanking(design_ids, objectives, violations, ranks)

    def _extract_designs(self, table: pd.DataFrame) -> list[Design]:
        """Return the designs in `table` that the current ranges and constraints allow."""
        parameters = self._space.parameters
        if not set(parameters) <= set(table):
            return []
        for name, parameter in parameters.items():
            if parameter.options:
                option_by_cell = {
                    str(option) if parameter.is_categorical else option: option
                    for option in parameter.options
                }
                table = table[table[name].isin(option_by_cell)]
                options = [option_by_cell[cell] for cell in table[name]]
                table[name] = pd.Series(options, table.index, object)
            elif parameter.bounds:
                table = table[pd.to_numeric(table[name], "coerce").between(*parameter.bounds)]
        return list(self._space.filter_feasible(table[list(parameters)].to_dict("records")))

    def _propose_designs(self, search: GeneticSearch, batch_size: int) -> Sequence[Design]:
        sweep = self._sweep
        max_design_count = self._settings.budget // len(sweep.cases)
        initial_count = min(2 * len(self._inputs), max_design_count // 3)
        missing_count = max(_MIN_TRAINING_DESIGNS, initial_count) - len(sweep.list_successful())
        if missing_count <= 0:
            return self._search_emulator(search, batch_size)
        count = min(max(missing_count, batch_size), sweep.remaining_design_count)
        settings = DesignSettings(seed=self._settings.seed, criterion="maximin")
        return sample_latin_hypercube(self._space, settings, count, sweep.spent_budget)

    def _search_emulator(self, search: GeneticSearch, count: int) -> list[Design]:
        sweep = self._sweep
        ranking = self.rank_designs()
        columns, predict = self._fit_emulator(ranking)
        evaluate = partial(self._evaluate_predictions, columns, predict)
        candidates, objectives, violations = search.run(evaluate)
        designs = [sweep.expand_cases(design)[0] for design in (*candidates, *sweep.designs)]
        x = build_design_matrix(self._inputs, designs)
        ranges = [
            1 if column.levels else np.ptp(values) or 1
            for column, values in zip(self._inputs, x.T, strict=True)
        ]
        points, simulated_points = np.split(x / ranges, [len(candidates)])
        front = ranking.objectives[ranking.ranks == 0]
        rows = select_candidates(points, objectives, violations, simulated_points, front, count)
        return [candidates[row] for row in rows]

    def _fit_emulator(self, ranking: DesignRanking) -> tuple[list[str], Predictor]:
        """Fit the result columns that the problem reads, on the best-ranked designs."""
        sweep = self._sweep
        outputs = self._outputs
        successful = sweep.list_successful()
        max_count = max(_MIN_TRAINING_DESIGNS, MAX_EMULATOR_ROWS // len(sweep.cases))
        entries = [successful[row] for row in np.argsort(ranking.ranks, kind="stable")[:max_count]]
        designs = [design for entry in entries for design in sweep.expand_cases(entry.design)]
        table = pd.DataFrame([result.values for entry in entries for result in entry.results])
        operands = outputs.expand_operands(map(outputs.get_output_name, self.problem.columns))
        columns = [
            name for name in table.dropna(axis=1) if outputs.get_output_name(name) in operands
        ]
        columns = columns or [table.columns[0]]
        y = table[columns].to_numpy()
        if self._champion and set(columns) <= set(self._champion.card.prediction_columns):
            predict_base = create_champion_predictor(self._champion, columns)
            return columns, fit_residual_emulator(predict_base, self._inputs, designs, y)
        predict, _ = fit_emulator(self._inputs, designs, y)
        return columns, predict

    def _evaluate_predictions(
        self, columns: list[str], predict: Predictor, designs: Sequence[Design]
    ) -> tuple[Array, Array]:
        case_designs = [case for design in designs for case in self._sweep.expand_cases(design)]
        predictions = predict(case_designs).reshape(len(designs), -1, len(columns)).tolist()
        values = [[dict(zip(columns, row, strict=True)) for row in rows] for rows in predictions]
        return self._evaluate_designs(designs, values)

    def _evaluate_designs(
        self, designs: Sequence[Design], values: Sequence[Sequence[Mapping[str, float]]]
    ) -> tuple[Array, Array]:
        """Return objectives to minimize and violations, from output `values` by design and case."""
        rows = [
            self._evaluate_case(case_design, case_values)
            for design, design_values in zip(designs, values, strict=True)
            for case_design, case_values in zip(
                self._sweep.expand_cases(design), design_values, strict=True
            )
        ]
        scores = np.array(rows, float).reshape(len(designs), len(self._sweep.cases), -1)
        signed = scores[..., :-1] * self.problem.signs
        uses_worst_case = self._settings.over_scenarios == "worst"
        objectives = signed.max(axis=1) if uses_worst_case else signed.mean(axis=1)
        is_defined = np.isfinite(scores).all(axis=(1, 2))
        violations = np.where(is_defined, scores[..., -1].sum(axis=1), _UNDEFINED_VIOLATION)
        return np.nan_to_num(objectives), violations

    def _evaluate_case(self, design: Design, values: Mapping[str, float]) -> Array:
        """Return the objectives followed by the violation; all are NaN if one is undefined."""
        problem = self.problem
        row = {
            **resolve_design(design, self._outputs.bindings),
            **self._outputs.evaluate_formulas(design, values),
        }
        scores = np.full(len(problem.objectives) + 1, np.nan)
        with suppress(KeyError, ConfigurationError, TypeError, ValueError):
            violation = sum(constraint.compute_violation(row) for constraint in problem.constraints)
            scores[:] = [*(objective(row) for objective in problem.objectives), violation]
        return scores
