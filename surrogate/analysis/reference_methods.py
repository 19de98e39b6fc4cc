"""MLR, MLR-SVR, ANN and ANN-SVR as configured in the paper on the rooms of the Rumoh Aceh."""

from typing import Any

import numpy as np

from surrogate.data.dataset import Dataset
from surrogate.families.svr import fit_svr
from surrogate.onnx.graph import ArrayOrNode
from surrogate.training.candidate import Candidate, FittedCandidate, fit_candidate

_NETWORK_PARAMS = {
    "trainer": "adam",
    "layers": 4,
    "neurons": 512,
    "taper": 0.5,
    "activation": "relu",
    "learning_rate": 1e-3,
    "decay": 0.0,
    "members": 1,
    "grouping": "combined",
}
_BASE_CANDIDATES: dict[str, tuple[str, dict[str, Any]]] = {
    "MLR": ("linear", {"alpha": 1e-9}),
    "ANN": ("ann", _NETWORK_PARAMS),
}
# The paper's values for its first room, applied here to standardized data.
_SVR_PARAMS = {"C": 100.0, "gamma": 0.1, "epsilon": 0.05}
BASE_METHODS = tuple(_BASE_CANDIDATES)


def fit_base_and_hybrid(base_method: str, data: Dataset, seed: int) -> dict[str, FittedCandidate]:
    """Fit a base model, and a hybrid: an SVR whose only input is the base model's prediction.

    Args:
        base_method: One of `BASE_METHODS`.
        data: A dataset with one output, in random row order.

    Returns:
        Both models by method name, such as "MLR" and "MLR-SVR".
    """
    candidate = Candidate(*_BASE_CANDIDATES[base_method], seed)
    (base_model,) = fit_candidate(candidate, data, [np.arange(len(data))])
    mean = data.y.mean()
    scale = data.y.std() or 1.0
    predict_svr = fit_svr(
        (base_model.predict(data.x) - mean) / scale, (data.y[:, 0] - mean) / scale, _SVR_PARAMS
    )

    def predict_hybrid(x: ArrayOrNode) -> list[ArrayOrNode]:
        return [predict_svr((base_model.predict(x) - mean) / scale) * scale + mean]

    return {base_method: base_model, f"{base_method}-SVR": FittedCandidate(predict_hybrid)}


def compute_ols_coefficients(data: Dataset) -> dict[str, float]:
    """Return the least-squares coefficients for the first output by term, in the inputs' units.

    A categorical input has one term per level but the first, which is the reference level.
    """
    terms = {"intercept": np.ones(len(data))}
    for column, values in zip(data.inputs, data.x.T, strict=True):
        if column.levels:
            for index, level in enumerate(column.levels[1:], start=1):
                terms[f"{column.name} = {level}"] = values == index
        else:
            terms[column.name] = values
    coefficients = np.linalg.lstsq(np.column_stack(list(terms.values())), data.y[:, 0])[0]
    return dict(zip(terms, coefficients.tolist(), strict=True))
