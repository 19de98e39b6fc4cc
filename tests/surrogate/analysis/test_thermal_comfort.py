import pytest

from surrogate.analysis.thermal_comfort import compute_pmv_bands


@pytest.mark.parametrize(
    ("clothing", "expected_centers", "expected_half_width"),
    [
        (1, [-1, -0.6, -0.1, 0.3, 0.8, 1.2, 1.7], 0.2),
        (0.5, [-2.4, -1.7, -1.1, -0.5, 0.1, 0.7, 1.3], 0.3),
    ],
)
def test_pmv_bands_match_the_published_table(clothing, expected_centers, expected_half_width):
    centers, half_widths = compute_pmv_bands(range(16, 31, 2), clothing)
    assert centers == pytest.approx(expected_centers, abs=0.1)
    assert half_widths == pytest.approx(expected_half_width, abs=0.1)
