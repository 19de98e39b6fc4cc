"""Add the Output:Variable and Output:Meter objects that a study's outputs need."""

from collections.abc import Iterable

from simulation.energyplus.edits.measures.window_panes import find_implied_panes, get_panes
from simulation.energyplus.model.idf import Model
from simulation.energyplus.outputs.report import TotalFrequency
from simulation.spec import Output

# Every model has this variable, and none of the engine's monthly tables reads it (see
# cell_validity.py). Requesting it makes the engine write the timestamps that identify the days.
CALENDAR_VARIABLE = "Site Daylight Saving Time Status"
PEOPLE_VARIABLE = "People Occupant Count"
OCCUPANCY_VARIABLES = (PEOPLE_VARIABLE, "Zone People Occupant Count", "Space People Occupant Count")


def request_outputs(
    model: Model,
    outputs: Iterable[Output],
    *,
    total_frequency: TotalFrequency = "runperiod",
    all_keys: bool = False,
) -> None:
    """Request the variables and meters of `outputs`, and the list of available variables.

    Args:
        total_frequency: The frequency of the outputs that need only a total or a mean.
        all_keys: Whether to request every key of each variable, regardless of `Output.key`.
    """
    variables = [("Output:Variable", "*", CALENDAR_VARIABLE, str(total_frequency))]
    meters = []
    for output in outputs:
        if output.by or output.is_series:
            variables.append(("Output:Variable", "*", CALENDAR_VARIABLE, "daily"))
        frequency = select_frequency(output, total_frequency)
        meters += [("Output:Meter", meter, frequency) for meter in output.meter or []]
        if output.variable:
            keys = output.key or ["*"]
            keys = [*keys, *find_implied_panes(get_panes(model), keys)]
            if all_keys or not all(map(_is_literal_key, keys)):
                keys = ["*"]
            variables += [("Output:Variable", key, output.variable, frequency) for key in keys]
        if output.when == "occupied":
            variables += [("Output:Variable", "*", name, frequency) for name in OCCUPANCY_VARIABLES]
    existing = {tuple(item.obj) for item in model.get_objects("Output:Variable", "Output:Meter")}
    for fields in dict.fromkeys([*variables, *meters]):
        if fields not in existing:
            model.add_object(*fields)
    model.clear_class("Output:VariableDictionary")
    model.add_object("Output:VariableDictionary", "Regular")


def is_reduced_by_engine(output: Output) -> bool:
    """Return whether the engine can total or average `output`, so that no series is written."""
    is_total_or_mean = output.reduce in (None, "sum", "mean")
    return is_total_or_mean and output.when == "always" and output.frequency == "hourly"


def select_frequency(output: Output, total_frequency: TotalFrequency) -> str:
    """Return the reporting frequency at which `output` is requested and read."""
    if not is_reduced_by_engine(output):
        return output.frequency
    return "daily" if output.by else total_frequency


def _is_literal_key(key: str) -> bool:
    """Return whether the engine reads `key` as a name, rather than as a regular expression."""
    return key.replace("_", "").replace(" ", "").isalnum()
