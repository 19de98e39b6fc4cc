"""Array types and scaling that the sub-packages share."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IndexArray = NDArray[np.intp]


def standardize_columns(values: FloatArray) -> FloatArray:
    """Scale each column to zero mean and unit variance. A constant column is only centered."""
    deviations = values.std(axis=0)
    return np.asarray((values - values.mean(axis=0)) / np.where(deviations > 1e-9, deviations, 1))
