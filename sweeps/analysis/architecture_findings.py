"""Summarize the repeats of the architecture study by level, by factor, and as advice.

`repeats` is a table with one row for each factor, level, repeat and output.
"""

from typing import Any

import numpy as np
import pandas as pd

_SCORE_COLUMNS = ["r_all_rows", "r_held_out", "error_held_out"]
_SLOPE_LEVEL_COUNT = 3


def _average_over_outputs(repeats: pd.DataFrame) -> pd.DataFrame:
    return repeats.groupby(["factor", "level", "repeat"], sort=False)[_SCORE_COLUMNS].mean()


def summarize_levels(repeats: pd.DataFrame) -> pd.DataFrame:
    """Average each level's scores. The error is a median, as one outlier would dominate a mean."""
    levels = _average_over_outputs(repeats).groupby(["factor", "level"], sort=False)
    return levels.agg(
        r_all_rows=("r_all_rows", "mean"),
        r_held_out=("r_held_out", "mean"),
        r_held_out_se=("r_held_out", "sem"),
        error_held_out=("error_held_out", "median"),
    ).reset_index()


def rank_factors(repeats: pd.DataFrame) -> list[dict[str, Any]]:
    """Sort the factors by the difference in held-out R between their best and worst level."""
    entries = []
    for factor, rows in _average_over_outputs(repeats).groupby("factor", sort=False):
        held_out = rows["r_held_out"].droplevel("factor").unstack("level")
        all_rows = rows["r_all_rows"].droplevel("factor").unstack("level")
        best = held_out.mean().idxmax()
        worst = held_out.mean().idxmin()
        # All levels share each repeat's rows, so the differences are paired.
        differences = held_out[best] - held_out[worst]
        entries.append(
            {
                "factor": factor,
                "best": best,
                "worst": worst,
                "effect": float(differences.mean()),
                "effect_se": float(differences.sem()),
                "best_by_all_rows": all_rows.mean().idxmax(),
            }
        )
    return sorted(entries, key=lambda entry: -entry["effect"])


def extrapolate_error_reduction(
    repeats: pd.DataFrame, design_count: int, seed: int
) -> list[dict[str, Any]]:
    """Estimate the error reduction from doubling and quadrupling `design_count`, in percent.

    A power law is fitted to the largest sample sizes. `low` and `high` are the 90% bootstrap
    interval over repeats.
    """
    entries = []
    for output, rows in repeats[repeats["factor"] == "samples"].groupby("output", sort=False):
        errors = rows.assign(level=rows["level"].astype(int)).pivot(
            index="repeat", columns="level", values="error_held_out"
        )
        errors = errors.iloc[:, -_SLOPE_LEVEL_COUNT:].dropna().clip(lower=1e-9)
        if errors.shape[1] < 2 or errors.empty:
            continue
        resampled = np.random.default_rng(seed).choice(errors.to_numpy(), (1000, len(errors)))
        medians = np.vstack([errors.median(), np.median(resampled, axis=1)])
        slopes = np.polyfit(np.log(errors.columns.to_numpy()), np.log(medians).T, 1)[0]
        for multiple in (2, 4):
            percents = 100 * (1 - multiple**slopes)
            low, high = np.percentile(percents[1:], [5, 95]).round(1).tolist()
            entries.append(
                {
                    "output": output,
                    "more_simulations": design_count * (multiple - 1),
                    "error_cut_percent": round(float(percents[0]), 1),
                    "low": low,
                    "high": high,
                }
            )
    return entries


def format_advice(ranking: list[dict[str, Any]], reductions: list[dict[str, Any]]) -> list[str]:
    """Return a sentence for each result of `rank_factors` and `extrapolate_error_reduction`."""
    lines = []
    for entry in ranking:
        # By chance alone, the best and worst of six equal levels are 2.5 standard errors apart.
        if entry["effect"] > 3 * entry["effect_se"]:
            lines.append(
                f"{entry['factor']}: {entry['best']} is best, with a held-out R "
                f"{entry['effect']:.3f} above that of {entry['worst']}."
            )
        else:
            lines.append(f"{entry['factor']}: the levels do not differ beyond chance.")
    for reduction in reductions:
        subject = f"{reduction['output']}: {reduction['more_simulations']} more simulations"
        if reduction["low"] > 0:
            lines.append(
                f"{subject} would reduce this network's error by about "
                f"{reduction['error_cut_percent']:.0f}% ({reduction['low']:.0f} to "
                f"{reduction['high']:.0f}%), if the trend holds."
            )
        else:
            lines.append(f"{subject} are not expected to improve this network significantly.")
    return lines
