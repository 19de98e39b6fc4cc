import pandas as pd
import pytest

from sweeps.analysis.calibration.agreement import compute_agreement

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("factor", "expected"), [(0.9, "not met"), (1.04, "met"), (1.1, "not met")]
)
def test_guideline_14_limits_bias_in_both_directions(factor, expected):
    months = pd.period_range("2025-01", periods=12, freq="M")
    bills = pd.DataFrame({"first_day": months.start_time.date, "last_day": months.end_time.date})
    bills = bills.assign(output="heat", measured=100.0, engine=100 * factor)
    assert compute_agreement(bills, ["engine"])["guideline_14"].tolist() == [expected]
