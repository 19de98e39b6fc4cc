"""The program that Ray Jobs starts on the head: `python -m sweeps.cli.job_entrypoint ACTION ID`."""

import sys

import sweeps
from sweeps.cli.program import run_as_program
from sweeps.errors import translate_errors
from sweeps.jobs.head_node import pack_results, prepare_job, remove_job_files


def _run_job(job_id: str) -> None:
    spec, workspace = prepare_job(job_id)
    command = getattr(sweeps, spec.command)
    command(spec.study, workspace=workspace.root, **spec.options)


@translate_errors()
def run_action(action: str, job_id: str) -> None:
    """Perform `action`, which is "run", "pack" or "remove", for the job `job_id`."""
    actions = {"run": _run_job, "pack": pack_results, "remove": remove_job_files}
    actions[action](job_id)


if __name__ == "__main__":
    run_as_program(lambda: run_action(*sys.argv[1:]))
