"""A study's measurements as training and test rows."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from simulation.errors import ConfigurationError
from surrogate.data.dataset import Dataset, IndexArray
from surrogate.training.splits import MIN_ROWS, Fold, create_predefined_folds
from sweeps.datasets.measurements.loading import (
    GROUP,
    TIME,
    Measurements,
    SimulateStudy,
    load_measurements,
    replace_source,
)
from sweeps.datasets.measurements.preprocessing import REPAIRED, Preprocessor
from sweeps.datasets.measurements.splitting import split_measurements
from sweeps.datasets.measurements.table import MeasurementTable
from sweeps.storage.summary_schema import DataSummary
from sweeps.study.data_schema import DataSettings
from sweeps.study.data_study import DataStudy

_MIN_TEST_ROWS = 3
_MAX_POOLED_FOLDS = 20
_ROLE = "~role"


def load_study_measurements(study: DataStudy, simulate: SimulateStudy) -> dict[str, Measurements]:
    """Load the measurements of `study`, or return those bundled with a submitted job.

    Args:
        simulate: Called for each source that is a simulated study.

    Returns:
        The measurements under "data" and, if the study has that block, under "transfer".
    """
    if study.bundle:
        return study.bundle
    settings = study.file.data
    with study.document.add_source_location():
        measurements = {"data": load_measurements(settings, study.directory, simulate)}
        if transfer := settings.transfer:
            extra_columns = [transfer.by] if transfer.by else []
            measurements["transfer"] = load_measurements(
                replace_source(settings, transfer), study.directory, simulate, extra_columns
            )
    return measurements


class CrossValidationSplit(NamedTuple):
    name: str
    """Such as "leave one dwelling out"."""
    dataset: Dataset
    folds: IndexArray
    """The validation fold of each row."""


@dataclass(frozen=True)
class PreparedMeasurements:
    """The preprocessed and split measurements of a regression or classification study."""

    settings: DataSettings
    train: MeasurementTable
    test: MeasurementTable
    folds: IndexArray
    """The validation fold of each row of `train`."""
    test_groups_json: str
    """The test groups, to be stored for the next run."""
    test_set_description: str

    @classmethod
    def from_measurements(
        cls,
        settings: DataSettings,
        measurements: Measurements,
        seed: int,
        previous_test_groups: str | None,
    ) -> Self:
        """Preprocess and split `measurements`.

        Args:
            previous_test_groups: The `test_groups_json` of an earlier run, which stay held out.

        Raises:
            ConfigurationError: Too few rows are complete.
        """
        split = split_measurements(settings, measurements, seed, previous_test_groups)
        train = MeasurementTable.from_training_rows(settings, split.train)
        test = MeasurementTable.from_columns(
            split.test, train.dataset.inputs, train.dataset.outputs
        )
        training_count = int(train.is_scorable.sum())
        test_count = int(test.is_scorable.sum())
        if (
            training_count < MIN_ROWS
            or test_count < _MIN_TEST_ROWS
            or np.ptp(split.folds[train.is_scorable]) == 0
        ):
            all_rows = pd.concat([split.train, split.test])
            missing_fractions = all_rows[[*settings.inputs, *settings.outputs]].isna().mean()
            raise ConfigurationError(
                f"Too few rows are complete: {training_count} training rows and {test_count} test "
                f"rows ({split.description}). {missing_fractions.idxmax()} is missing most often, "
                f"in {missing_fractions.max():.0%} of the rows. A test row with a category that "
                "no training row has also counts as incomplete.",
                ("data",),
            )
        test_groups_json = json.dumps(split.test_groups)
        return cls(settings, train, test, split.folds, test_groups_json, split.description)

    @cached_property
    def training_dataset(self) -> Dataset:
        """The scorable training rows."""
        return self.train.select_rows(self.train.is_scorable).dataset

    @cached_property
    def test_dataset(self) -> Dataset:
        """The scorable test rows."""
        return self.test.select_rows(self.test.is_scorable).dataset

    def build_search_folds(self, seed: int) -> list[Fold]:
        """Return the cross-validation folds of `training_dataset`."""
        return create_predefined_folds(self.folds[self.train.is_scorable], seed)

    def build_transfer_datasets(self, measurements: Measurements) -> dict[str, Dataset]:
        """Return the scorable rows of the `transfer` block, by value of its column `by`."""
        transfer = self.settings.transfer
        assert transfer
        frame = Preprocessor(replace_source(self.settings, transfer)).build_table(measurements)
        train = self.train.dataset
        table = MeasurementTable.from_columns(frame, train.inputs, train.outputs)
        table = table.select_rows(table.is_scorable)
        if transfer.by:
            labels = table.frame[transfer.by].astype(str)
        else:
            labels = pd.Series("transfer", table.frame.index)
        return {
            label: table.select_rows((labels == label).to_numpy()).dataset
            for label in labels.unique()
        }

    def build_output_table(self, imputed_dataset: Dataset | None = None) -> pd.DataFrame:
        """Return the content of table.csv: every row, with its role.

        Args:
            imputed_dataset: The rows of `train` after imputation. Each column with imputed cells
                gets a column NAME_filled that flags them.
        """
        settings = self.settings
        train = _assign_roles(self.train, "train")
        flag_columns = []
        if imputed_dataset:
            for name, values in imputed_dataset.to_frame().select_dtypes("number").items():
                is_imputed = train[name].isna().to_numpy() & values.notna().to_numpy()
                if is_imputed.any():
                    train[name] = values.to_numpy()
                    train[f"{name}_filled"] = is_imputed
                    flag_columns.append(f"{name}_filled")
        table = pd.concat([train, _assign_roles(self.test, "test")], ignore_index=True)
        flag_columns = [name for name in flag_columns if name not in self.test.frame]
        table[flag_columns] = table[flag_columns].fillna(False)
        columns = []
        if table[GROUP].nunique() > 1 and settings.group not in settings.inputs:
            columns.append(GROUP)
        if TIME in table:
            columns.append(TIME)
        columns += [*settings.inputs, *settings.outputs, *flag_columns]
        if table[REPAIRED].any():
            columns.append(REPAIRED)
        headers = {GROUP: settings.group or "id", TIME: "time", REPAIRED: "repaired", _ROLE: "role"}
        return table[[*columns, _ROLE]].rename(columns=headers)

    def build_summary(self) -> DataSummary:
        """Return the entry "data" of summary.json."""
        all_rows = pd.concat([self.train.frame, self.test.frame])
        names = [*self.settings.inputs, *self.settings.outputs]
        return {
            "rows": len(all_rows),
            "groups": int(all_rows[GROUP].nunique()),
            "training_rows": len(self.training_dataset),
            "test_rows": len(self.test_dataset),
            "held_out": self.test_set_description,
            "folds": len(np.unique(self.folds[self.train.is_scorable])),
            "missing": {name: int(all_rows[name].isna().sum()) for name in names},
            "repaired": int(all_rows[REPAIRED].sum()),
        }

    def pool_all_rows(self) -> CrossValidationSplit:
        """Join the scorable training and test rows, in folds by group or else by time block."""
        train = self.training_dataset
        test = self.test_dataset
        dataset = replace(
            train, x=np.vstack([train.x, test.x]), y=np.vstack([train.y, test.y]), row_ids=None
        )
        groups = pd.concat(
            [table.frame[GROUP][table.is_scorable] for table in (self.train, self.test)]
        )
        if groups.nunique() > 1 and self.settings.group not in self.settings.inputs:
            name = f"leave one {self.settings.group or 'design'} out"
            return CrossValidationSplit(name, dataset, pd.factorize(groups)[0] % _MAX_POOLED_FOLDS)
        name = "leave one stretch of time out" if self.settings.has_time else "distinct rows"
        test_folds = [self.folds.max() + 1] * len(test)
        folds = np.append(self.folds[self.train.is_scorable], test_folds)
        return CrossValidationSplit(name, dataset, folds)


def _assign_roles(table: MeasurementTable, role: str) -> pd.DataFrame:
    return table.frame.assign(**{_ROLE: np.where(table.is_scorable, role, f"{role}, not scored")})
