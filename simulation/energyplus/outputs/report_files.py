"""Select the reports and files that the engine writes."""

from collections.abc import Collection

from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.values import normalize_name
from simulation.energyplus.outputs.summary_tables import UTILITY_SUMMARY

# The engine computes each of these variables only if its report is requested.
REPORT_BY_VARIABLE = {
    "site total surface heat emission to air": "HeatEmissionsSummary",
    "air system relief air total heat loss energy": "HeatEmissionsSummary",
    "hvac system total heat rejection energy": "HeatEmissionsSummary",
    "zone heat index": "ThermalResilienceSummary",
    "zone humidity index": "ThermalResilienceSummary",
}
_VARIABLE_READERS = (
    *("EnergyManagementSystem:Sensor", "Output:Table:Monthly", "Output:Table:Annual"),
    "Output:Variable",
)
_SERIES_CLASSES = ("OUTPUT:VARIABLE", "OUTPUT:METER")
_TABLE_CLASSES = ("OUTPUT:TABLE:", "UTILITYCOST:", "LIFECYCLECOST:", "COMPONENTCOST:")
_REPORT_CLASSES = (
    *("OUTPUT:SQLITE", "OUTPUT:JSON", "OUTPUT:SURFACES:DRAWING", "OUTPUT:ENERGYMANAGEMENTSYSTEM"),
    *("OUTPUT:DEBUGGINGDATA", "OUTPUT:DAYLIGHTFACTORS", "OUTPUT:ILLUMINANCEMAP"),
    "OUTPUTCONTROL:TABLE:STYLE",
)
# These classes write to the EIO file, from which the engine builds the Initialization Summary.
_EIO_CLASSES = ("OUTPUT:SURFACES:LIST", "OUTPUT:SCHEDULES", "OUTPUT:CONSTRUCTIONS")
_REQUIRED_FILES = (
    *("Output_ESO", "Output_RDD", "Output_MDD", "Output_END"),
    # The engine exchanges data with DElight in these files, and writes them only if it is used.
    *("Output_DelightIn", "Output_DelightELdmp", "Output_DelightDFdmp"),
)


def remove_reports(model: Model, *, keep_tables: bool, keep_eio: bool = False) -> None:
    """Remove the model's own reports, none of which affects the simulation.

    Args:
        keep_tables: Whether to keep the table, tariff and cost objects.
        keep_eio: Whether to keep the EIO file and the objects that write to it.
    """
    prefixes: tuple[str, ...] = _SERIES_CLASSES + _REPORT_CLASSES
    if not keep_tables:
        prefixes += _TABLE_CLASSES
    if not keep_eio:
        prefixes += _EIO_CLASSES
    for class_name in model.list_used_classes():
        if class_name.startswith(prefixes):
            model.clear_class(class_name)
    files = model.get_or_add_object("OutputControl:Files")
    files.obj[1:] = ["Yes" if name in _REQUIRED_FILES else "No" for name in files.objls[1:]]
    if keep_eio:
        files.Output_EIO = "Yes"


def enable_all_reports(model: Model) -> None:
    """Enable all of the model's reports, and add the summary tables if it requests none."""
    model.clear_class("OutputControl:Files")
    if not model.get_objects("Output:Table:SummaryReports"):
        model.add_object("Output:Table:SummaryReports", "AllSummary")
    model.get_or_add_object("OutputControl:Table:Style").obj[1] = "CommaAndHTML"


def request_reports(model: Model, titles: Collection[str], *, all_reports: bool) -> None:
    """Request the reports with `titles` and their dependencies, or else `all_reports`."""
    summaries = model.get_or_add_object("Output:Table:SummaryReports")
    keys = {normalize_name(key): key for key in summaries.objidd[1]["key"]}
    custom_names = model.list_names("Output:Table:Monthly", "Output:Table:Annual")
    predefined_names = set(map(normalize_name, titles)) - set(map(normalize_name, custom_names))
    requested = {keys[name] for name in predefined_names if name in keys}
    # The titles of a few reports differ from the keys that request them.
    if all_reports or not predefined_names <= keys.keys():
        requested.add("AllSummaryAndMonthly")
    elif requested - {UTILITY_SUMMARY}:
        # The engine fills some cells, as in the LEED summary, only while it writes other reports.
        requested.add("AllSummary")
    summaries.obj[1:] = sorted(requested) or [UTILITY_SUMMARY]
    style = model.get_or_add_object("OutputControl:Table:Style")
    style.obj[1:] = [style.obj[1] or "Comma", "None"]
    if "Format_Numeric_Values" in style.objls:
        style.obj.append("No")  # do not round the values
    _enable_tables(model)


def request_variable_dependencies(model: Model) -> None:
    """Request the reports without which variables that the model reads would be zero."""
    fields = {
        str(field).casefold()
        for item in model.get_objects(*_VARIABLE_READERS)
        for field in item.obj
    }
    for report in sorted({REPORT_BY_VARIABLE[name] for name in fields & REPORT_BY_VARIABLE.keys()}):
        summaries = model.get_or_add_object("Output:Table:SummaryReports")
        summaries.obj[1:] = [*filter(None, summaries.obj[1:]), report]
        _enable_tables(model)


def _enable_tables(model: Model) -> None:
    for files in model.get_objects("OutputControl:Files"):
        files.Output_Tabular = "Yes"
