"""A study's `job.json`, which exists from the submission of a job until its download."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from sweeps.errors import DamagedFileError
from sweeps.storage.workspace import write_atomically

JobCommand = Literal["run", "simulate"]


@dataclass(frozen=True, kw_only=True)
class JobRecord:
    """The information that `attach` needs to find a job and to record its results locally.

    Attributes:
        address: The address of Ray Jobs, which holds no credentials.
        study_hash: The hash of the study file's text at submission.
        design_overrides: The arguments of `submit` that override the study's `design` block.
        search_overrides: The arguments of `submit` that override the study's `search` block.
    """

    job_id: str
    address: str
    command: JobCommand
    study_path: str
    study_hash: str
    design_overrides: dict[str, Any]
    search_overrides: dict[str, Any]

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the record at `path`.

        Raises:
            DamagedFileError: The file is not a valid record.
        """
        try:
            content = json.loads(path.read_bytes())
            return cls(
                job_id=content["job"],
                address=content["address"],
                command=content["command"],
                study_path=content["study"],
                study_hash=content["text"],
                design_overrides=content["design"],
                search_overrides=content["search"],
            )
        except (ValueError, KeyError, TypeError) as error:
            raise DamagedFileError(
                f"{path} is damaged ({error}). Restore it from a backup, or delete it to abandon "
                "the job."
            ) from None

    def save(self, path: Path) -> None:
        """Write the record to `path` atomically."""
        content = {
            "job": self.job_id,
            "address": self.address,
            "command": self.command,
            "study": self.study_path,
            "text": self.study_hash,
            "design": self.design_overrides,
            "search": self.search_overrides,
        }
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(json.dumps(content))
