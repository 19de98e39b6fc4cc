"""Queue writes to a study's run in MLflow."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from sweeps.recording.background_writer import BackgroundWriter
from tracking.experiment_logger import ChildRun, ExperimentLogger

_RECORDED_PACKAGES = (
    *("bemsweep", "eppy", "mlflow", "numpy", "onnx", "onnxruntime", "optuna", "pandas"),
    *("pyDOE2", "ray", "scikit-learn", "scipy", "torch"),
)


@dataclass(frozen=True)
class RunLogger:
    """Every method returns at once, and `writer` performs the write in the background."""

    writer: BackgroundWriter[ExperimentLogger]
    study_directory: Path
    _simulator_versions: dict[str, str] = field(default_factory=dict, init=False)

    @property
    def versions(self) -> dict[str, str]:
        """The versions of the simulator (from `log_study_file`), Python and the main packages."""
        package_versions = {name: version(name) for name in _RECORDED_PACKAGES}
        return self._simulator_versions | {"python": platform.python_version()} | package_versions

    def log_study_file(self, text: str | None, simulator_versions: Mapping[str, str] = {}) -> None:
        """Log the study file's `text`, if there is one, and all `versions`."""
        self._simulator_versions.update(simulator_versions)
        self.writer.submit(lambda experiment: experiment.log_provenance(text, self.versions))

    def log_files(self, *names: str) -> None:
        """Attach files to the run. `names` are relative to `study_directory`."""
        paths = [self.study_directory / name for name in names]
        self.writer.submit(lambda experiment: experiment.log_files(*paths))

    def log_metrics(self, metrics: Mapping[str, float]) -> None:
        self.writer.submit(lambda experiment: experiment.log_metrics(metrics))

    def log_child_run(self, child: ChildRun) -> None:
        self.writer.submit(lambda experiment: experiment.log_child(child))
