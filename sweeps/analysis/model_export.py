"""Write the simulator's model files for selected designs."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from simulation.hashing import compute_hash
from simulation.protocols import ModelWriter
from simulation.spec import Design
from sweeps.analysis.sequential_sweep import SequentialSweep


def write_model_files(
    sweep: SequentialSweep, directory: Path, designs: Mapping[str, Design]
) -> Path | None:
    """Write a model file for each of `designs`, or a numbered file for each of its cases.

    Args:
        directory: Gets a subdirectory that is named by a content hash, so that files which a user
            has edited are never overwritten.
        designs: The designs by file name, without extension.

    Returns:
        The subdirectory, or None if the simulator has no model files.
    """
    simulator = sweep.sweep.simulator
    if not isinstance(simulator, ModelWriter):
        return None
    case_designs = {
        f"{name}-{case_number}" if len(sweep.cases) > 1 else name: case_design
        for name, design in designs.items()
        for case_number, case_design in enumerate(sweep.expand_cases(design), start=1)
    }
    keys = {name: simulator.compute_key(design) for name, design in case_designs.items()}
    model_directory = directory / compute_hash(keys)[:8]
    if not model_directory.exists():
        temporary_directory = directory.parent / f".partial-{directory.name}"
        temporary_directory.mkdir()
        for name, design in case_designs.items():
            simulator.write_model(design, temporary_directory, name)
        directory.mkdir(exist_ok=True)
        shutil.move(temporary_directory, model_directory)
    return model_directory
