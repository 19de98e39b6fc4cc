"""Group a model's inputs into statistically independent factors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from scipy.stats import contingency

from simulation import expressions
from surrogate.data.card import Column
from surrogate.data.dataset import Array
from sweeps.design.distributions import compute_quantiles
from sweeps.design.space import ParameterSpace

_POOL_SIZE = 16_384
_MIN_ASSOCIATION = 0.2
_SIGNIFICANCE_LEVEL = 1e-4


@dataclass(frozen=True)
class Factor:
    """One input, or several dependent inputs that are always sampled jointly."""

    pool: pd.DataFrame
    """Equally probable values, one column for each input. A single column is sorted."""

    @property
    def name(self) -> str:
        return " & ".join(self.pool.columns)

    @property
    def is_ordered(self) -> bool:
        return len(self.pool.columns) == len(self.pool.select_dtypes("number").columns) == 1


def to_input_columns(factors: Sequence[Factor], points: Array) -> dict[str, NDArray[Any]]:
    """Map `points` of the unit cube, with one column for each factor, to a model's inputs."""
    columns = {}
    for factor, quantiles in zip(factors, points.T, strict=True):
        rows = np.minimum((quantiles * len(factor.pool)).astype(int), len(factor.pool) - 1)
        for name, values in factor.pool.items():
            dtype = float if pd.api.types.is_numeric_dtype(values.dtype) else object
            columns[name] = values.to_numpy(dtype)[rows]
    return columns


def build_study_factors(space: ParameterSpace, inputs: Sequence[Column], seed: int) -> list[Factor]:
    """Return the factors of those parameters of `space` that are among `inputs`.

    Parameters that share an active constraint form one factor, whose pool holds feasible designs.
    """
    random = np.random.default_rng(seed)
    names = list(space.parameters)
    sample = space.to_designs(random.random((_POOL_SIZE, len(names))))
    active_constraints = {
        text: expressions.parse(text).names
        for text in space.constraints
        if not ParameterSpace({}, (text,)).compute_feasible_mask(sample).all()
    }
    dependencies = [names] if space.rules else list(active_constraints.values())
    factors = []
    for group in _find_connected_groups(names, dependencies):
        if any(set(group) & set(dependency) for dependency in dependencies):
            constraints = tuple(
                text for text, operands in active_constraints.items() if operands <= set(group)
            )
            parameters = {name: space.parameters[name] for name in group}
            subspace = ParameterSpace(parameters, constraints, space.rules)
            count = _POOL_SIZE // 8 if space.rules else _POOL_SIZE  # layout rules are slow to check
            pool = pd.DataFrame(subspace.to_designs(subspace.sample_feasible_points(count, random)))
        else:
            (name,) = group
            midpoints = (np.arange(_POOL_SIZE) + 0.5) / _POOL_SIZE
            pool = pd.DataFrame({name: compute_quantiles(space.parameters[name], midpoints)})
        dtypes = {
            column.name: str if column.levels else float
            for column in inputs
            if column.name in group
        }
        if dtypes:
            factors.append(_create_factor(pool[list(dtypes)].astype(dtypes)))
    return factors


def build_table_factors(rows: pd.DataFrame, seed: int) -> list[Factor]:
    """Return factors whose pools are the shuffled `rows`. Associated columns form one factor."""
    rows = rows.sample(frac=1, random_state=seed)
    codes = {name: _discretize_column(rows[name]) for name in rows.columns}
    dependencies = [
        (first, second)
        for first, second in combinations(codes, 2)
        if _are_associated(codes[first], codes[second])
    ]
    groups = _find_connected_groups(list(rows.columns), dependencies)
    return [_create_factor(rows[group]) for group in groups]


def _create_factor(pool: pd.DataFrame) -> Factor:
    return Factor(pool.sort_values(pool.columns[0]) if pool.shape[1] == 1 else pool)


def _find_connected_groups(
    names: list[str], dependencies: Iterable[Iterable[str]]
) -> list[list[str]]:
    sets = DisjointSet(names)
    for dependency in dependencies:
        for pair in combinations(dependency, 2):
            sets.merge(*pair)
    return [[name for name in names if name in group] for group in sets.subsets()]


def _discretize_column(values: pd.Series) -> Any:
    is_continuous = pd.api.types.is_numeric_dtype(values.dtype) and values.nunique() > 12
    return pd.factorize(pd.qcut(values, 4, duplicates="drop") if is_continuous else values)[0]


def _are_associated(first_codes: Any, second_codes: Any) -> bool:
    """Test by Cramér's V, which also covers categories and nonlinear relations."""
    counts = contingency.crosstab(first_codes, second_codes).count
    return bool(
        min(counts.shape) > 1
        and contingency.association(counts) > _MIN_ASSOCIATION
        and contingency.chi2_contingency(counts).pvalue < _SIGNIFICANCE_LEVEL
    )
