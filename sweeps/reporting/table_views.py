"""How the report shows each analysis table: its title, caption and plot."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pandas as pd
import plotly.graph_objects as go

from sweeps.reporting import analysis_plots, measurement_plots, sweep_plots
from sweeps.reporting.panels import Units


@dataclass(frozen=True)
class TableView:
    title: str
    """Empty if the table continues the previous section."""
    caption: str
    plot: Callable[[pd.DataFrame, Units], go.Figure | None] | None = None
    """Replaces the table, unless it returns None or `shows_table` is true."""
    shows_table: bool = False
    headings: Mapping[str, str] = field(default_factory=dict)


_EXPERIMENT_CAPTION = (
    "Errors of the reference LSTM on the horizon of each real test series: means and standard "
    "deviations over the runs. MSE and MAE are of standardised values. Low and high are the 95% "
    "interval of the change in MSE, from resampling both the runs and the test series."
)
_AGREEMENT_CAPTION = (
    "MAE and RMSE are in the output's unit. The difference is positive "
    "where the model is too high, and NMBE where it is too low. For monthly values, ASHRAE "
    "Guideline 14 allows an NMBE of 5% either way, and a CV(RMSE) of 15%."
)
_AGREEMENT_HEADINGS = {
    "mae": "MAE",
    "rmse": "RMSE",
    "difference": "difference (%)",
    "nmbe": "NMBE (%)",
    "cv_rmse": "CV(RMSE) (%)",
    "guideline_14": "Guideline 14",
}
# By table name, in the order of the report.
TABLE_VIEWS = {
    "test_predictions": TableView(
        "Predicted against true values",
        "The test rows, which were not used for training. Bars show the 90% intervals.",
        sweep_plots.plot_parity,
    ),
    "importance": TableView(
        "Input importance",
        "The percentage of the model's variance that involves each input. This estimate is rough, "
        "especially for correlated inputs; `bemsweep sensitivity` gives rigorous indices.",
        sweep_plots.plot_importance,
    ),
    "sobol": TableView(
        "Sensitivity, by Sobol",
        "Bars show 95% confidence intervals, which exclude the surrogate's own error.",
        analysis_plots.plot_sobol_indices,
    ),
    "morris": TableView(
        "Sensitivity, by Morris",
        "μ* is the mean absolute elementary effect, scaled to the whole range. Bars show 95% "
        "confidence intervals.",
        analysis_plots.plot_morris_effects,
    ),
    "uncertainty": TableView(
        "Uncertainty", "Percentiles, with the surrogate's own error included."
    ),
    "spread": TableView("", "", sweep_plots.plot_histograms),
    "chances": TableView(
        "", "The probability in percent that each condition holds, and its 90% interval."
    ),
    "optimization_runs": TableView(
        "Optimisation", "Every point is a simulation, not a prediction."
    ),
    "front": TableView("", "The Pareto front. All runs are in analysis/optimization_runs.csv."),
    "calibration": TableView(
        "Calibration",
        f"Both designs are simulated. {_AGREEMENT_CAPTION}",
        headings=_AGREEMENT_HEADINGS,
    ),
    "calibration_values": TableView("", "", analysis_plots.plot_against_measured),
    "calibrated_parameters": TableView(
        "",
        "Low to high is the 95% range of values that the measurements allow, and the width is in "
        "percent of the range before calibration. The calibrated design is one of many that fit: "
        "where a range is wide, the measurements barely determine its value.",
        analysis_plots.plot_plausible_ranges,
        shows_table=True,
    ),
    "comparison": TableView(
        "Against measured values", _AGREEMENT_CAPTION, headings=_AGREEMENT_HEADINGS
    ),
    "comparison_values": TableView("", "", analysis_plots.plot_against_measured),
    "forecasts": TableView("Forecasts", "Errors over the horizon, on every test window."),
    "augmentation": TableView("Augmentation with synthetic series", _EXPERIMENT_CAPTION),
    "ablation": TableView("Ablation of trends", _EXPERIMENT_CAPTION),
    "fidelity": TableView(
        "Fidelity of the synthetic series",
        "A discriminative score of 0 means that a classifier cannot tell them from the training "
        "series, and 0.5 that it always can. The distance to the nearest real series is 1 for "
        "series that are spaced like the real ones; a copy has less than 0.1.",
    ),
    "fidelity_maps": TableView(
        "Embeddings of the series",
        "Distances under t-SNE are not meaningful.",
        measurement_plots.plot_embeddings,
    ),
    "methods": TableView(
        "Reference methods",
        "The four reference methods, the champion and the training mean, on the test rows. "
        "MAPE is in percent, and the other errors in the output's unit.",
    ),
    "imputation": TableView(
        "Imputation methods",
        "RMSE on a masked fifth of the training measurements, in percent of the standard "
        "deviation. The last column weights the two gap patterns by their frequency in the data.",
    ),
    "filling_effect": TableView(
        "Effect of imputation",
        "The best trial's settings, refitted. The error is the RMSE in percent of the standard "
        "deviation, on rows with no imputed or repaired value.",
    ),
    "sensor_uncertainty": TableView(
        "Uncertainty",
        "From 1,000 draws of the sensors' errors (input), from the test RMSE (model), and from "
        "both. The last column is the half-width of a 95% interval. All are in the output's unit.",
    ),
    "coefficients": TableView("Coefficients of MLR", "In each input's own unit."),
    "responses": TableView(
        "Response curves",
        "The mean prediction as one input varies, while the others keep their values. "
        "Correlated inputs make these curves uncertain.",
        measurement_plots.plot_response_curves,
    ),
    "transfer": TableView(
        "Transfer to other data", "The champion without refitting, and the training mean."
    ),
    "class_splits": TableView(
        "Classification scores by split",
        "Percentages, as means over the folds of all rows. A random split puts a row's "
        "neighbours in time among the training rows, so it is optimistic; quote the first split.",
    ),
    "class_methods": TableView(
        "Classification scores on the test rows and on other data",
        "Percentages. Every model is fitted on the training rows.",
    ),
    "classes": TableView(
        "Scores by class",
        "C4.5's precision, recall and F1 in percent, under the first split above. PMV is at 50% "
        "humidity, 0.1 m/s and 1.2 met, with walls as warm as the air.",
    ),
    "input_ranking": TableView(
        "Input ranking", "On the training rows. Information gain is in bits."
    ),
    "input_subsets": TableView(
        "C4.5 with fewer inputs", "F1 in percent. The best subset is chosen by validation alone."
    ),
    "class_learning_curve": TableView(
        "C4.5 with fewer rows", "On all rows.", measurement_plots.plot_class_learning_curve
    ),
    "learning_curve": TableView(
        "Learning curve",
        "The best trial's settings, refitted on fewer rows. While the line still falls, more "
        "simulations will help.",
        sweep_plots.plot_learning_curve,
    ),
    "search_history": TableView(
        "Search history",
        "The completed trials. The champion may blend several.",
        sweep_plots.plot_search_history,
    ),
}
