import pytest

import sweeps
from sweeps.provenance.fingerprint import Fingerprint
from sweeps.study.loader import read_study
from tests.measurement_files import write_logger_study


def test_data_study_fingerprint_changes_with_its_files(tmp_path):
    def hash_content(transform=lambda name, frame: frame):
        return Fingerprint.from_data(
            read_study(write_logger_study(tmp_path, transform=transform))
        ).content

    def increase_wind(name, frame):
        return frame.assign(wind=frame["wind"] + 1) if name == "weather" else frame

    assert hash_content() == hash_content() != hash_content(increase_wind)


def test_record_keeps_the_keys_of_release_0_1_0():
    record = {
        "path": "/project/study.yaml",
        "is_table": False,
        "content": {"the outputs": "1"},
        "sampling": {"the range of a": "2"},
        "designs": [{"a": 0.5}],
        "workspace": "/project/workspace",
    }
    assert Fingerprint.from_record(record).to_record() == record
    with pytest.raises(sweeps.InputError, match="format version 2"):
        Fingerprint.from_record(record | {"format_version": 2})
