"""The frame that `run` and `train` return."""

import pandas as pd

from sweeps.storage.summary_schema import StudySummary


def build_metrics_table(summary: StudySummary) -> pd.DataFrame:
    """Return a row for each output: the champion's test metrics, and the baselines' errors."""
    table = pd.DataFrame.from_dict(summary["metrics"], orient="index", dtype=float)
    for baseline, metrics_by_output in summary["baselines"].items():
        errors = {output: metrics["error"] for output, metrics in metrics_by_output.items()}
        table[f"{baseline}_error"] = pd.Series(errors, dtype=float)
    return table.rename_axis("output")
