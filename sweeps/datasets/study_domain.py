"""Build a model's domain from its study's ranges, constraints, failed designs and outputs."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from simulation.layout.settings import LayoutSettings
from simulation.spec import Design, Output
from surrogate.data.dataset import Dataset
from surrogate.onnx.graph import ArrayOrNode
from surrogate.training.derived_outputs import DerivedOutputs
from surrogate.training.domain import FALSE_ALARM_RATE, Domain, estimate_ranges
from surrogate.training.output_bounds import Range, infer_bounds, infer_formula_bounds
from sweeps.datasets.formulas import Constraint
from sweeps.design.columns import build_design_matrix
from sweeps.design.distributions import compute_quantiles
from sweeps.design.space import ParameterSpace
from sweeps.study.loader import Study
from sweeps.study.parameter import Parameter

logger = logging.getLogger(__name__)

_MAX_TAIL_PROBABILITY = 1e-3


def build_domain(
    study: Study, data: Dataset, failed_designs: Sequence[Design], bounds: Mapping[str, Range]
) -> Domain:
    """Return the region in which a model of `study` does not flag a design as extrapolated.

    Args:
        data: The training rows.
        failed_designs: The designs whose simulation failed. Their neighborhood is excluded.
        bounds: The result of `compute_output_bounds`.
    """
    ranges = _compute_ranges(study, data)
    constraints = _compile_rules(study, data, ranges)
    constraints.update(_compile_constraints(study, data))
    domain = Domain(ranges=ranges, bounds=bounds, constraints=constraints)
    return domain.exclude_failures(data, build_design_matrix(data.inputs, failed_designs))


def compute_output_bounds(
    study: Study, data: Dataset, derived: DerivedOutputs, day_count: int | None
) -> dict[str, Range]:
    """Return the physical bounds of each learned and derived output.

    Args:
        data: High-fidelity rows only, as a corrected low-fidelity result may cross a bound.
        day_count: The length of the simulated period, or None if it is unknown.
    """
    bounds = {}
    for column, values in zip(data.outputs, data.y.T, strict=True):
        output = study.outputs.simulated[study.outputs.get_output_name(column.name)]
        description = " ".join(
            [*(output.meter or ()), output.variable or "", *(output.table or ())]
        )
        if output.reduce == "hours":
            max_hours = _compute_max_hours(output, day_count)
            bounds[column.name] = (0.0, max_hours if values.max() <= max_hours else math.inf)
        else:
            bounds[column.name] = infer_bounds(column, values, description=description)
    return bounds | infer_formula_bounds(derived, data, bounds)


def _compute_max_hours(output: Output, day_count: int | None) -> float:
    if day_count is None or output.across == "sum":
        return math.inf
    return 24.0 * (min(day_count, 31) if output.by == "month" else day_count)


def _compute_ranges(study: Study, data: Dataset) -> dict[str, Range]:
    """Return the declared range of each numeric parameter, if the designs are sampled from it.

    A design file or a simulator's rules may use only a part, which is then estimated from the rows.
    """
    has_rules = ParameterSpace.from_study_file(study.file).rules is not None
    is_sampled = study.file.design.kind != "file" and not has_rules
    estimated = estimate_ranges(data)
    tail_probability = min(_MAX_TAIL_PROBABILITY, FALSE_ALARM_RATE / (2 * len(data.inputs)))
    ranges = {}
    for column, values in zip(data.inputs, data.x.T, strict=True):
        if column.levels:
            continue
        lower, upper = _get_declared_range(study.file.parameters[column.name], tail_probability)
        if not is_sampled:
            lower = max(lower, estimated[column.name][0])
            upper = min(upper, estimated[column.name][1])
        ranges[column.name] = (min(lower, float(values.min())), max(upper, float(values.max())))
    return ranges


def _get_declared_range(parameter: Parameter, tail_probability: float) -> Range:
    if parameter.options:
        return float(min(parameter.options)), float(max(parameter.options))
    lower, upper = parameter.bounds or (-math.inf, math.inf)
    if distribution := parameter.normal or parameter.lognormal:
        # The declared bounds may lie many standard deviations beyond every design.
        kind = "normal" if parameter.normal else "lognormal"
        untruncated = Parameter.model_validate(
            {kind: {"mean": distribution.mean, "sd": distribution.sd}}
        )
        tails = compute_quantiles(untruncated, [tail_probability, 1 - tail_probability])
        lower, upper = np.clip(np.array(tails, float), lower, upper)
    return float(lower), float(upper)


def _compile_constraints(study: Study, data: Dataset) -> dict[str, Constraint]:
    constraints = {}
    for text in study.file.constraints:
        constraint = Constraint(text, data.inputs, study.file.parameters)
        with np.errstate(all="ignore"):
            rejects_training_rows = constraint(data.x).any()
        if rejects_training_rows:
            logger.warning(
                f'`extrapolated` does not test the constraint "{text}": in the model\'s graph, '
                "it is false for some training rows."
            )
        else:
            constraints[text] = constraint
    return constraints


def _compile_rules(
    study: Study, data: Dataset, ranges: Mapping[str, Range]
) -> dict[str, Callable[[ArrayOrNode], ArrayOrNode]]:
    settings = study.file.simulator
    if not isinstance(settings, LayoutSettings):
        return {}
    # These modules need the extra `layout`.
    from simulation.layout.site import Site
    from sweeps.datasets.layout_rules import compile_layout_rules

    return compile_layout_rules(Site(settings, study.file.bindings), data.inputs, ranges)
