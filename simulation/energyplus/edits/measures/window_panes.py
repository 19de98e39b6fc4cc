"""The panes into which a measure splits a window, which an output's `key` selects together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.values import matches_any


@dataclass(frozen=True)
class Pane:
    window_name: str
    """The casefolded name of the original window that this pane replaces."""
    area: float


Panes = Mapping[str, Pane]
"""Panes by casefolded name."""


def get_panes(model: Model) -> dict[str, Pane]:
    """Return the mutable record of the current design's panes, which glazing measures update."""
    panes: dict[str, Pane] = model.edit_state.setdefault("panes", {})
    return panes


def find_implied_panes(panes: Panes, keys: Sequence[str]) -> Panes:
    """Return the panes whose original window matches `keys`, but whose own name does not."""
    return {
        name: pane
        for name, pane in panes.items()
        if not matches_any(name, keys) and matches_any(pane.window_name, keys)
    }
