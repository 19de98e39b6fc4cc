import pytest

from sweeps.analysis.imputation import build_imputed_augmentation
from sweeps.recording.services import Services
from sweeps.storage.workspace import Workspace
from sweeps.workflows.context import lock_and_open_context
from tests.measurement_files import prepare_measurements, write_logger_study

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("ray_running")]


def test_imputation_for_a_fold_ignores_its_validation_rows_and_the_test_rows(tmp_path, workspace):
    def impute_outputs(name, shifted_home):
        def shift_temperature(home, frame):
            offset = 5 if home == shifted_home else 0
            return frame.assign(**{frame.columns[1]: frame.iloc[:, 1] + offset})

        path = write_logger_study(
            tmp_path / name, transform=shift_temperature, test={"group": "h0"}
        )
        prepared = prepare_measurements(path)
        with lock_and_open_context(name, Workspace(workspace), Services(None, None)) as context:
            augmentation, _ = build_imputed_augmentation(
                context.task_runner, prepared.train, prepared.folds, "knn", 0
            )
        return [dataset.y.tobytes() for dataset in augmentation.datasets]

    original = impute_outputs("original", None)
    assert impute_outputs("shifted_test", "h0") == original
    shifted = impute_outputs("shifted_fold", "h2")
    assert sum(a == b for a, b in zip(shifted, original, strict=True)) == 1
