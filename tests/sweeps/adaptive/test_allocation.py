import numpy as np
import pytest

from sweeps.adaptive.allocation import (
    Allocation,
    ErrorForecast,
    allocate_budget,
    compute_discrepancies,
)

PILOT = Allocation(8, 8)


def create_forecast(errors, discrepancies):
    return ErrorForecast(np.array(errors, float), 100, np.array(discrepancies, float))


def test_accurate_low_fidelity_level_gets_most_of_the_budget():
    allocation = allocate_budget(
        create_forecast([6, 18], [2, 8]), PILOT, remaining_budget=30, cost=0.08
    )
    assert allocation.low_fidelity_count > 200 and 8 <= allocation.high_fidelity_count < 20
    spent = (allocation.high_fidelity_count - 8) + (allocation.low_fidelity_count - 8) * 0.08 * 1.2
    assert spent == pytest.approx(30, abs=0.1)


def test_larger_discrepancy_increases_high_fidelity_count():
    allocations = [
        allocate_budget(create_forecast([10], [discrepancy]), PILOT, 60, 0.08)
        for discrepancy in (1, 6)
    ]
    assert allocations[0].high_fidelity_count < allocations[1].high_fidelity_count


@pytest.mark.parametrize(
    ("discrepancies", "cost"), [([2, 2], 0.9), ([60, 60], 0.05), ([0.1, 40], 0.05)], ids=str
)
def test_expensive_or_inaccurate_low_fidelity_is_not_used(discrepancies, cost):
    assert allocate_budget(create_forecast([10, 10], discrepancies), PILOT, 60, cost) == Allocation(
        68, 0
    )


def test_discrepancy_ignores_offset_and_scale():
    random = np.random.default_rng(0)
    high_fidelity = np.column_stack([random.normal(size=(4000, 3)), np.ones(4000)])
    noise = random.normal(size=4000)
    low_fidelity = np.column_stack(
        [3 + 2 * high_fidelity[:, 0], high_fidelity[:, 1] + 0.1 * noise, np.ones(4000), noise]
    )
    np.testing.assert_allclose(
        compute_discrepancies(low_fidelity, high_fidelity, high_fidelity), [0, 10, 100, 0], atol=0.5
    )
