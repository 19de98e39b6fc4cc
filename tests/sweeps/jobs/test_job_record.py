"""The stored format of `job.json`."""

import json

import pytest

from sweeps.errors import DamagedFileError
from sweeps.jobs.job_record import JobRecord

RELEASED_CONTENT = {
    "job": "bemsweep-0123456789abcdef",
    "address": "http://127.0.0.1:8265",
    "command": "run",
    "study": "/studies/toy/study.yaml",
    "text": "hash",
    "design": {"samples": 10, "budget": None},
    "search": {"trials": None, "minutes": 2.0},
}


def test_released_format_round_trips(tmp_path):
    path = tmp_path / "job.json"
    path.write_text(json.dumps(RELEASED_CONTENT))
    record = JobRecord.load(path)
    assert (record.job_id, record.study_hash) == ("bemsweep-0123456789abcdef", "hash")
    record.save(path)
    assert json.loads(path.read_text()) == RELEASED_CONTENT


@pytest.mark.parametrize("content", ['{"job": "bemsw', "{}", "[]"])
def test_invalid_file_is_reported_as_damaged(tmp_path, content):
    path = tmp_path / "job.json"
    path.write_text(content)
    with pytest.raises(DamagedFileError, match=r"job\.json is damaged"):
        JobRecord.load(path)
