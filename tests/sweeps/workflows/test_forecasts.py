import numpy as np
import pandas as pd
import pytest

import sweeps
from sweeps.analysis import forecast_experiments, synthesis
from tests.measurement_files import FORECAST_TIMES, write_forecast_study
from tests.support import list_mlflow_runs

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("ray_running")]


def test_champion_beats_baselines_and_forecasts_from_recent_measurements(tmp_path, workspace):
    study = write_forecast_study(
        tmp_path, data={"inputs": "set"}, known_ahead="set", synthesizer="none"
    )
    summary = sweeps.run(study, workspace=workspace).attrs["summary"]
    mse = {row["method"]: row["mse"] for row in summary["forecasts"]}
    assert mse["champion"] < min(mse["plain LSTM"], mse["persistence"]) / 2
    log = pd.read_csv(tmp_path / "log.csv")
    recent_rows = log.tail(20).assign(air=log["air"].tail(20).head(18))
    forecast = sweeps.predict(workspace / "cell" / "model", recent_rows)
    assert forecast["time"].tolist() == FORECAST_TIMES[-2:].tolist()
    assert forecast["air"].tolist() == pytest.approx(log["air"].tail(2).tolist(), abs=0.05)
    assert (forecast["air_low"] < forecast["air"]).all()
    with pytest.raises(sweeps.InputError, match="has no set at 2024-01-12 01:00"):
        sweeps.predict(workspace / "cell" / "model", log)


def test_synthesize_and_augment_share_one_synthesizer(tmp_path, workspace):
    study = write_forecast_study(tmp_path)
    synthetic = sweeps.synthesize(
        study, method="doppelganger", count=40, trend="rising", workspace=workspace
    )
    assert synthetic["synthetic"].all() and len(synthetic) == 40 * 12
    assert (synthetic["trend"] == "rising").mean() > 0.6
    table = sweeps.augment(study, methods="doppelganger", runs=2, workspace=workspace)
    assert table["trained on"].tolist()[:3] == ["real", "synthetic", "real and synthetic"]
    assert (table["low"] < table["high"])[1:3].all()
    assert len(list_mlflow_runs(workspace, "cell", "synthesizer")) == 1
    assert "Augmentation with synthetic series" in (workspace / "cell" / "report.html").read_text()


def test_synthesizers_are_not_trained_on_ablated_validation_or_test_series(
    tmp_path, workspace, monkeypatch
):
    recorded_specs = []

    class ResamplingSynthesizer(synthesis.TrainedSynthesizer):
        """Needs no training: it draws from its training series."""

        def sample(self, labels, seed):
            indices = np.random.default_rng(seed).integers(len(self.spec.series), size=len(labels))
            return self.spec.series[indices]

    def create_resamplers(task_runner, run_logger, specs):
        recorded_specs.extend(specs.values())
        return {
            tag: ResamplingSynthesizer(spec, {"judged": spec.series[::2]})
            for tag, spec in specs.items()
        }

    for module in (forecast_experiments, synthesis):
        monkeypatch.setattr(module, "train_synthesizers", create_resamplers)
    study = write_forecast_study(
        tmp_path,
        air=np.arange(len(FORECAST_TIMES), dtype=float),
        search={"families": "autoregression", "trials": 8},
    )
    table = sweeps.ablate(study, trends="rising,falling", runs=2, workspace=workspace)
    assert table["rebalanced"].tolist() == ["no", "yes"] * 3 + ["no"]
    assert [len(spec.series) for spec in recorded_specs] == [26, 52, 79]
    sweeps.run(study, workspace=workspace)
    *fold_rows, final_rows = (set(spec.series.ravel()) for spec in recorded_specs[3:])
    assert max(final_rows) < 9 * 144 - 6 and not set.intersection(*fold_rows)
    trial_runs = list_mlflow_runs(workspace, "cell", "trial")
    assert all("synthetic_share" in run.data.params for run in trial_runs)
