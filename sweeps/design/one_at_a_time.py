"""Designs that vary one parameter at a time around a base design."""

from simulation.settings import Scalar
from simulation.spec import Design
from surrogate.data.dataset import create_numeric_column
from sweeps.design.distributions import compute_quantiles, list_grid_values
from sweeps.design.space import ParameterSpace


def build_base_design(space: ParameterSpace, fallback: Design) -> dict[str, Scalar]:
    """Return each parameter's default or else its median, or `fallback` if that is infeasible."""
    base = {
        name: compute_quantiles(parameter, [0.5])[0]
        if parameter.default is None
        else parameter.default
        for name, parameter in space.parameters.items()
    }
    return dict(fallback) if space.find_violated_constraint(base) else base


def build_one_at_a_time_designs(
    space: ParameterSpace, base: dict[str, Scalar], name: str
) -> list[dict[str, Scalar]]:
    """Return `base` with the parameter `name` at each feasible option, or at its feasible extremes.

    An angle also gets an intermediate value. If no value is feasible, the result is `[base]`.
    """
    parameter = space.parameters[name]
    values = list_grid_values(parameter, 101)
    designs = space.filter_feasible(base | {name: value} for value in values) or [base]
    if parameter.options or len(designs) <= 2:
        return designs
    if create_numeric_column(name, parameter.unit).period:
        # An angle's extremes may be the same direction, and a quarter turn may be a symmetry.
        return [designs[0], designs[len(designs) // 10 or 1], designs[-1]]
    return [designs[0], designs[-1]]
