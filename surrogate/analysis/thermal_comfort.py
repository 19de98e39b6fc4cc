"""The predicted mean vote (PMV, ISO 7730) of temperature classes."""

from collections.abc import Sequence

import numpy as np

from surrogate.data.dataset import Array

_RELATIVE_AIR_SPEED = 0.1  # m/s
_RELATIVE_HUMIDITY = 50  # %
_METABOLIC_RATE = 1.2  # met


def compute_pmv_bands(edges: Sequence[float], clothing: float) -> tuple[Array, Array]:
    """Return the center and the half-width of each class's PMV range.

    Args:
        edges: The bin edges of air temperature in °C. The mean radiant temperature is the same.
        clothing: The clothing insulation in clo.
    """
    from pythermalcomfort.models import pmv_ppd_iso  # importing takes several seconds

    comfort = pmv_ppd_iso(
        tdb=list(edges),
        tr=list(edges),
        vr=_RELATIVE_AIR_SPEED,
        rh=_RELATIVE_HUMIDITY,
        met=_METABOLIC_RATE,
        clo=clothing,
        limit_inputs=False,
        round_output=False,
    )
    votes = np.asarray(comfort.pmv)
    return (votes[1:] + votes[:-1]) / 2, np.diff(votes) / 2
