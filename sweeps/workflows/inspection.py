"""List the fields, meters and variables of an EnergyPlus model."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from simulation.energyplus.engine.installs import find_engine
from simulation.energyplus.engine.process import EngineFailedError
from simulation.energyplus.introspection.inventory import (
    InventoryEntry,
    iter_available_outputs,
    iter_model_fields,
)
from simulation.energyplus.settings import EnergyPlusSettings
from simulation.energyplus.simulator import EnergyPlusSimulator
from simulation.protocols import VERSION_WARNING_KEY
from simulation.spec import Design, build_nominal_design
from sweeps.errors import InputError
from sweeps.study.loader import is_study_path, load_study

logger = logging.getLogger(__name__)


def inspect_model(source: Path, kind: str | None, words: Sequence[str]) -> pd.DataFrame:
    """Return the entries of the model or study `source`. If the model fails, return only fields.

    Args:
        source: A model, or a study of one.
        kind: The kind of entry to keep, or None for all.
        words: Case-folded words that an entry must all contain.
    """
    try:
        simulator, design = _build_simulator(source)
        with simulator.edit_model(design) as (model, _):
            entries = list(iter_model_fields(model))
        if kind != "field":
            entries += iter_available_outputs(simulator.run_first_day(design))
    except EngineFailedError as error:
        logger.warning(f"No meters or variables are listed, as the model fails: {error}")
    rows = [entry for entry in entries if kind in (None, entry.kind) and _has_words(entry, words)]
    return pd.DataFrame(rows, columns=["kind", "class", "name", "field", "value", "unit"])


def _has_words(entry: InventoryEntry, words: Sequence[str]) -> bool:
    text = " ".join([entry.class_, entry.name, entry.field, entry.value]).casefold()
    return all(word in text for word in words)


def _build_simulator(source: Path) -> tuple[EnergyPlusSimulator, Design]:
    """Return a simulator of `source`, and its nominal design."""
    if is_study_path(source):
        study = load_study(source)
        simulator = study.build_simulator()
        if not isinstance(simulator, EnergyPlusSimulator):
            raise InputError("Only a study of `kind: energyplus` has a model to inspect.")
        bindings = study.outputs.bindings
        return simulator, build_nominal_design(bindings)
    # What a model can report does not depend on the weather.
    engine = find_engine(None, Path())
    weather = min(engine.weather_directory.glob("*.epw"), default=None)
    if weather is None:
        raise InputError(
            f"{engine.weather_directory} has no weather; inspect a study of the model."
        )
    settings = EnergyPlusSettings(kind="energyplus", model=str(source), weather=str(weather))
    simulator = EnergyPlusSimulator(settings, Path.cwd(), {}, {})
    if warning := simulator.get_versions().get(VERSION_WARNING_KEY):
        logger.warning(warning)
    return simulator, {}
