import pandas as pd
import pytest

from sweeps.analysis.architecture_findings import (
    extrapolate_error_reduction,
    format_advice,
    rank_factors,
)

COLUMNS = ["factor", "level", "repeat", "output", "r_all_rows", "r_held_out", "error_held_out"]


def test_ranking_uses_held_out_r_rather_than_in_sample_r():
    levels = [("neurons", "4", 0.9, 0.8), ("neurons", "99", 1.0, 0.5)]
    levels += [("outputs", "separate", 0.2, 0.7), ("outputs", "combined", 0.9, 0.6)]
    rows = [
        (factor, level, repeat, "y", in_sample_r, held_out_r, 1)
        for factor, level, in_sample_r, held_out_r in levels
        for repeat in range(3)
    ]
    first, second = rank_factors(pd.DataFrame(rows, columns=COLUMNS))
    assert (first["factor"], first["best"], first["best_by_all_rows"]) == ("neurons", "4", "99")
    assert (first["effect"], second["effect"]) == pytest.approx((0.3, 0.1))
    assert format_advice([first | {"effect_se": 0.2}], []) == [
        "neurons: the levels do not differ beyond chance."
    ]


def test_error_reduction_extrapolates_a_power_law():
    rows = [
        ("samples", str(n), repeat, "y", 1, 1, 100 / n**0.5)
        for n in (9, 40, 100)
        for repeat in range(3)
    ]
    doubled, quadrupled = extrapolate_error_reduction(
        pd.DataFrame(rows, columns=COLUMNS), design_count=150, seed=0
    )
    assert (doubled["more_simulations"], doubled["error_cut_percent"]) == (150, 29.3)
    assert (quadrupled["more_simulations"], quadrupled["error_cut_percent"]) == (450, 50)
