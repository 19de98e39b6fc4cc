"""Group the engine's Severe errors and location warnings over simulations, and format them."""

import logging
from collections.abc import Iterable, Mapping
from textwrap import shorten
from typing import TYPE_CHECKING, Any

from sweeps.storage.summary_schema import EngineMessageSummary, MessageGroup

if TYPE_CHECKING:
    from simulation.protocols import SimulationResult

logger = logging.getLogger(__name__)

_LABELS = {"severe_errors": "Severe error", "location_warnings": "Location warning"}
_MAX_LISTED_GROUPS = 10
_MAX_WARNING_LENGTH = 160
_UNSTORED_MESSAGE = (
    "severe",
    "unstored",
    "The cached result has a count but no text. `bemsweep simulate STUDY --design ID` reruns a "
    "design of the study and prints its Severe errors.",
)


def summarize_engine_messages(
    results: Iterable[tuple[int | None, SimulationResult]],
) -> EngineMessageSummary:
    """Group the messages of `results`, which are pairs of a design id and a result.

    Failed simulations are skipped, because their `error` is reported instead.
    """
    groups: dict[str, MessageGroup] = {}
    groups_by_category: dict[str, list[MessageGroup]] = {"severe": [], "location": []}
    severe_simulation_count = 0
    for design_id, result in results:
        if not result.ok:
            continue
        if result.severe:
            severe_simulation_count += 1
        for category, group_key, text in _get_messages(result):
            if group_key not in groups:
                groups[group_key] = {"count": 0, "design": design_id, "message": text}
                groups_by_category[category].append(groups[group_key])
            groups[group_key]["count"] += 1
    for category_groups in groups_by_category.values():
        category_groups.sort(key=lambda group: -group["count"])
    return {
        "with_severe_errors": severe_simulation_count,
        "severe_errors": groups_by_category["severe"],
        "location_warnings": groups_by_category["location"],
    }


def format_engine_messages(summary: Mapping[str, Any], noun: str = "simulation") -> list[str]:
    """Return a line for each group in `summary`. `noun` names what the groups count."""
    lines = []
    for key, label in _LABELS.items():
        groups: list[MessageGroup] = summary.get(key, [])
        for group in groups[:_MAX_LISTED_GROUPS]:
            count = group["count"]
            scope = f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
            if group["design"] is not None:
                scope += f" ({'' if count == 1 else 'first: '}design {group['design']})"
            lines.append(f"{label} in {scope}: {group['message']}")
        if (omitted_count := len(groups) - _MAX_LISTED_GROUPS) > 0:
            lines.append(f"{label}s not shown: {omitted_count} more, which --json lists.")
    return lines


def format_study_messages(summary: Mapping[str, Any]) -> list[str]:
    """Return the lines for a study's `summary`: high-fidelity, then low-fidelity simulations."""
    adaptive_summary = summary.get("adaptive", {})
    low_fidelity_lines = format_engine_messages(adaptive_summary, "low-fidelity simulation")
    return [*format_engine_messages(summary), *low_fidelity_lines]


def warn_about_engine_messages(summary: Mapping[str, Any], noun: str = "simulation") -> None:
    """Log a warning with the most frequent message of each category in `summary`."""
    if count := summary["with_severe_errors"]:
        example = shorten(summary["severe_errors"][0]["message"], _MAX_WARNING_LENGTH)
        logger.warning(f"{count} of the finished {noun}s had Severe errors: {example}")
    if location_warnings := summary.get("location_warnings"):
        logger.warning(shorten(location_warnings[0]["message"], _MAX_WARNING_LENGTH))


def _get_messages(result: SimulationResult) -> list[tuple[str, str, str]]:
    messages: list[tuple[str, str, str]] = list(result.engine_messages)
    if result.severe and not any(category == "severe" for category, *_ in messages):
        messages.append(_UNSTORED_MESSAGE)
    return messages
