"""Propose the designs of `calibrate` from the posterior, and summarize that posterior."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from simulation.errors import ConfigurationError
from simulation.hashing import compute_hash
from simulation.spec import Design
from surrogate.data.dataset import Array
from sweeps.analysis.calibration.observations import Observations
from sweeps.analysis.calibration.pca_emulator import fit_pca_emulator
from sweeps.analysis.calibration.posterior import Likelihood, sample_posterior
from sweeps.analysis.emulator import MAX_EMULATOR_ROWS, Predictor
from sweeps.analysis.sequential_sweep import SequentialSweep
from sweeps.design.columns import build_input_columns
from sweeps.design.one_at_a_time import build_base_design
from sweeps.design.sampling import sample_latin_hypercube
from sweeps.design.space import ParameterSpace
from sweeps.errors import InputError
from sweeps.study.schema import DesignSettings

_MIN_TRAINING_DESIGNS = 8
_MIN_TOTAL_DESIGNS = 2 * _MIN_TRAINING_DESIGNS - 1
_ENSEMBLE_SIZE = 4
_POINTS_PER_MEMBER = 200
_PROPOSAL_MOVE_COUNT = 15
_FINAL_MOVE_COUNT = 60
_PRIOR_SAMPLE_COUNT = 4000
_ERROR_INFLATION = 1.5  # leave-one-out errors are optimistic, as all rows tune the hyperparameters


@dataclass(frozen=True)
class _AllCasesRules:
    """Design rules that require the constraints of `space` to hold in every measured case."""

    space: ParameterSpace
    cases: Sequence[Design]

    @property
    def key(self) -> str:
        return compute_hash(self.space.compute_key(), self.cases)

    def find_violation(self, design: Design) -> str | None:
        case_designs = ({**design, **case} for case in self.cases)
        return next(filter(None, map(self.space.find_violated_constraint, case_designs)), None)


class Calibrator:
    """Fits the free parameters of the study of `sweep` to `observations`.

    Raises:
        ConfigurationError: The scenario of the measurements is unknown.
    """

    def __init__(self, sweep: SequentialSweep, observations: Observations) -> None:
        file = sweep.study.file
        self._sweep = sweep
        self._observations = observations
        self._settings = file.calibrate
        self._random = np.random.default_rng(self._settings.seed)
        measurements = observations.measurements
        self._measured = measurements["measured"].to_numpy()
        self._output_groups = list(measurements.groupby("output", sort=False).indices.values())
        first_case = observations.cases[0]
        for name, scenario in file.scenarios.items():
            if name not in first_case and scenario.default is None:
                raise ConfigurationError(
                    "The scenario of the measured values is not specified. Set a `default` here, "
                    "or add a column to their table.",
                    ("parameters", name),
                )
        space = ParameterSpace.from_study_file(file)
        if space.constraints and len(observations.cases) > 1:
            rules = _AllCasesRules(space, observations.cases)
            space = ParameterSpace(space.parameters, rules=rules)
        case_space = space.fix_parameters(first_case)
        feasible_design = sample_latin_hypercube(case_space, DesignSettings(), 1, 0)[0]
        self.initial_design = build_base_design(case_space, feasible_design)
        self.fitted_names = [
            name
            for name in self._settings.parameters or file.parameters
            if case_space.parameters[name].fixed is None and name not in file.scenarios
        ]
        fixed_values = {
            name: value
            for name, value in self.initial_design.items()
            if name not in self.fitted_names
        }
        self._space = space.fix_parameters(fixed_values)
        self._inputs = [
            column for column in build_input_columns(file) if column.name in self.fitted_names
        ]

    def simulate_initial_design(self) -> None:
        """Simulate only `initial_design`, for a comparison without fitting."""
        self._sweep.resume()
        if not self._sweep.designs:
            self._sweep.add_batch([self.initial_design])
        self._sweep.run(lambda batch_size: [])

    def fit(self) -> tuple[Design, pd.DataFrame]:
        """Simulate until the budget is spent.

        Returns:
            The simulated design with the highest likelihood, and a table with the 95% credible
            interval of each fitted parameter.

        Raises:
            InputError: No parameter is free, or the budget is too small.
        """
        case_count = len(self._sweep.cases)
        if not self.fitted_names:
            raise InputError("No parameter is left to fit. --no-fit only compares.")
        if self._settings.budget < _MIN_TOTAL_DESIGNS * case_count:
            raise InputError(
                f"Each design is simulated in {case_count} cases, so `budget` must be at least "
                f"{_MIN_TOTAL_DESIGNS * case_count}."
            )
        self._sweep.resume()
        self._sweep.run(self._propose_designs)
        designs, y = self.collect_simulated_values()
        best_design = designs[self._create_likelihood()(y).argmax()]
        posterior_designs, _ = self._sample_posterior(_FINAL_MOVE_COUNT)
        return best_design, self._summarize_posterior(best_design, posterior_designs)

    def collect_simulated_values(self) -> tuple[list[Design], Array]:
        """Return the designs that have a value for every measurement, and a row of those values.

        Raises:
            InputError: No design has a value for one of the measurements.
        """
        measurements = self._observations.measurements
        outputs = self._sweep.study.outputs
        cells = list(zip(measurements["case"], measurements["column"], strict=True))
        entries = self._sweep.list_successful()
        rows = []
        for entry in entries:
            pairs = zip(self._sweep.expand_cases(entry.design), entry.results, strict=True)
            values = [outputs.evaluate_formulas(design, result.values) for design, result in pairs]
            rows.append([values[case].get(column, np.nan) for case, column in cells])
        y = np.array(rows)
        unmatched = measurements[np.isnan(y).all(axis=0)]
        if not unmatched.empty:
            first = unmatched.iloc[0]
            hint = " Does it cover that whole period?" if self._observations.has_periods else ""
            raise InputError(
                f"The simulation has no {first['output']} for row {first['row']} of the measured "
                f"values.{hint}"
            )
        complete_rows = np.flatnonzero(np.isfinite(y).all(axis=1))
        return [entries[row].design for row in complete_rows], y[complete_rows]

    def _propose_designs(self, batch_size: int) -> list[Design]:
        sweep = self._sweep
        max_design_count = self._settings.budget // len(sweep.cases)
        initial_count = min(3 * len(self.fitted_names), max_design_count // 3)
        usable_count = len(self.collect_simulated_values()[0]) if sweep.designs else 0
        missing_count = max(_MIN_TRAINING_DESIGNS, initial_count) - usable_count
        if missing_count > 0:
            count = min(max(missing_count, batch_size), sweep.remaining_design_count)
            return self._sample_initial_designs(count)
        samples, log_likelihoods = self._sample_posterior(_PROPOSAL_MOVE_COUNT)
        simulated = {frozenset(design.items()) for design in sweep.designs}
        candidates = {
            frozenset(design.items()): design
            for design in (samples[log_likelihoods.argmax()], *samples)
        }
        new_designs = [design for key, design in candidates.items() if key not in simulated]
        # Batches are twice as large as those of `optimize`, since each takes longer to propose.
        return new_designs[: min(2 * batch_size, sweep.remaining_design_count)]

    def _sample_initial_designs(self, count: int) -> list[Design]:
        designs = [] if self._sweep.designs else [self.initial_design]
        settings = DesignSettings(seed=self._settings.seed, criterion="maximin")
        start = len(self._sweep.designs) + len(designs)
        return [
            *designs,
            *sample_latin_hypercube(self._space, settings, count - len(designs), start),
        ]

    def _create_likelihood(self, emulator_errors: Array | None = None) -> Likelihood:
        min_noise = self._settings.noise / 100
        return Likelihood(self._measured, self._output_groups, min_noise, emulator_errors)

    def _sample_posterior(self, move_count: int) -> tuple[list[Design], Array]:
        """Return shuffled posterior designs and their log-likelihoods.

        One emulator would be overconfident, so several that each omit some rows are pooled.
        """
        designs, y = self.collect_simulated_values()
        best_rows = np.argsort(-self._create_likelihood()(y))[:MAX_EMULATOR_ROWS]
        samples = []
        for member in range(_ENSEMBLE_SIZE):
            rows = best_rows[np.arange(len(best_rows)) % _ENSEMBLE_SIZE != member]
            predict, leave_one_out = fit_pca_emulator(
                self._inputs,
                [designs[row] for row in rows],
                y[rows],
                self._output_groups,
                use_square_root=member % 2 == 0,
            )
            error_count = max(_MIN_TRAINING_DESIGNS, len(rows) // 2)
            errors = _ERROR_INFLATION * (leave_one_out - y[rows])[:error_count]
            target = partial(self._compute_log_likelihood, predict, self._create_likelihood(errors))
            prior_points = self._space.sample_feasible_points(_POINTS_PER_MEMBER, self._random)
            with threadpool_limits(1):
                samples.append(sample_posterior(prior_points, target, move_count, self._random))
        points, log_likelihoods = map(np.concatenate, zip(*samples, strict=True))
        order = self._random.permutation(len(points))
        return list(self._space.to_designs(points[order])), log_likelihoods[order]

    def _compute_log_likelihood(
        self, predict: Predictor, likelihood: Likelihood, points: Array
    ) -> Array:
        designs = self._space.to_designs(points)
        is_feasible = self._space.compute_feasible_mask(designs)
        return np.where(is_feasible, likelihood(predict(designs)), -np.inf)

    def _summarize_posterior(
        self, best_design: Design, posterior_designs: Sequence[Design]
    ) -> pd.DataFrame:
        """Tabulate the credible intervals. `width` is in percent of the prior's interval."""
        prior_points = self._space.sample_feasible_points(_PRIOR_SAMPLE_COUNT, self._random)
        prior = pd.DataFrame(self._space.to_designs(prior_points))
        posterior = pd.DataFrame(posterior_designs)
        rows = []
        for name in self.fitted_names:
            parameter = self._sweep.study.file.parameters[name]
            row: dict[str, object] = {
                "parameter": name,
                "unit": parameter.unit or "",
                "start": self.initial_design[name],
                "calibrated": best_design[name],
            }
            if parameter.is_categorical:
                row |= _summarize_options(posterior[name], len(parameter.options))
            else:
                row |= _summarize_interval(posterior[name], prior[name])
            rows.append(row)
        return pd.DataFrame(rows).sort_values("width", kind="stable", ignore_index=True)


def _summarize_options(posterior: pd.Series, option_count: int) -> dict[str, object]:
    probabilities = posterior.value_counts(normalize=True)
    credible = probabilities[probabilities.cumsum().shift(fill_value=0) < 0.95]
    labels = (f"{option} ({probability:.0%})" for option, probability in credible.items())
    return {"width": 100 * len(credible) / option_count, "options": ", ".join(labels)}


def _summarize_interval(posterior: pd.Series, prior: pd.Series) -> dict[str, object]:
    low, high = np.quantile(posterior.astype(float), [0.025, 0.975], method="nearest")
    prior_low, prior_high = np.quantile(prior.astype(float), [0.025, 0.975], method="nearest")
    return {
        "low": low,
        "high": high,
        "low_before": prior_low,
        "high_before": prior_high,
        "width": 100 * (high - low) / (prior_high - prior_low or np.nan),
    }
