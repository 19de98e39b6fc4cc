"""Compute the cache keys of a study's simulations and outputs."""

from collections.abc import Mapping, Sequence

from simulation.energyplus.cache_keys.glazing import get_glazing_key_parts
from simulation.energyplus.cache_keys.model_outline import ModelOutline
from simulation.energyplus.cache_keys.records import (
    serialize_output,
    serialize_step,
    serialize_template,
)
from simulation.energyplus.cache_keys.revisions import Revisions
from simulation.energyplus.edits.steps import EditStep
from simulation.energyplus.fidelity.modes import HighFidelityMode, LowFidelityMode
from simulation.energyplus.sources import Sources
from simulation.hashing import compute_hash
from simulation.spec import Output

# Increment this when a change alters all results. revisions.py invalidates only some results.
_REVISION = 1


class CacheKeys:
    """The cache keys of one study.

    Args:
        period: The value of `simulator.period`.
    """

    def __init__(
        self,
        period: tuple[str, str] | None,
        sources: Sources,
        outline: ModelOutline,
        outputs: Mapping[str, Output],
    ) -> None:
        self._sources = sources
        self._revisions = Revisions(period, sources, outline)
        self.output_keys = {
            name: compute_hash(
                serialize_output(output),
                *self._revisions.list_output_parts(output, outputs.values()),
            )
            for name, output in outputs.items()
        }
        self._sources_hash = compute_hash(
            *("energyplus", _REVISION, sources.engine.label, period),
            {name: side_file.key for name, side_file in sources.side_files.items()},
            # The nominal text of a tagged model depends on parameter ranges, so it is not hashed.
            serialize_template(sources.template) if sources.template else sources.text,
            {name: measure.key for name, measure in sources.user_measures.items()},
        )

    def compute_key(
        self, steps: Sequence[EditStep], weather_name: str, mode: HighFidelityMode
    ) -> str:
        """Return the key of the simulation that applies `steps` and runs in `mode`."""
        config = mode.config if isinstance(mode, LowFidelityMode) else None
        return compute_hash(
            self._sources_hash,
            mode.compute_key_part(self._sources.weather[weather_name]),
            [*map(serialize_step, steps), *get_glazing_key_parts(self._sources, steps)],
            *self._revisions.list_simulation_parts(steps, weather_name, config),
        )
