"""Detect derived inputs that read the present or future value of an output."""

import math
from collections.abc import Iterator

from sweeps.study.data_schema import DataSettings, parse_duration
from sweeps.study.derived_columns import get_operand_columns, get_source_columns

# Times are whole microseconds, so that comparisons are exact.
_DAY = 86_400 * 10**6


def find_leaked_output(data: DataSettings, name: str) -> str | None:
    """Return an output whose value at a row's time or later affects that row's `name`, if any."""
    row_span = _to_microseconds(data.resample) if data.resample else 1
    leads: dict[str, float] = {}
    for column, lead in _trace_leads(data, name, row_span, math.gcd(row_span, _DAY), 0):
        leads[column] = max(lead, leads.get(column, -math.inf))
    for output in data.outputs:
        if leads.get(output, 0) > 0:
            return output
        source_leads = [leads.get(source, 0) for source in get_source_columns(data, output)]
        if not source_leads:
            continue
        # An earlier value of a derived output, such as a daily mean, may itself look ahead.
        if output in leads and min(source_leads) > 0:
            return output
        # The input may also bypass a derived output, and read its single source column.
        operations = _list_operations(data, output)
        if len(source_leads) == 1 and operations <= {"formula", "mean", "daily"}:
            allowed_lead = 0 if operations <= {"formula"} else row_span
            if source_leads[0] > allowed_lead:
                return output
    return None


def is_unknown_at_forecast(data: DataSettings, name: str) -> bool:
    """Return whether the input `name` needs measurements from after the forecast's origin."""
    assert data.forecast
    if name in data.forecast.known_ahead:
        return any(
            get_source_columns(data, output) <= get_source_columns(data, name)
            for output in data.outputs
        )
    return bool(_list_operations(data, name) & {"daily", "occupancy"})


def _trace_leads(
    data: DataSettings, name: str, lead: float, period: int, phase: int
) -> Iterator[tuple[str, float]]:
    """Yield each column that enters `name`, with the latest time at which it is read.

    The column is read before `lead` microseconds after the start of the row. For every row, that
    time is `phase` after a multiple of `period`, which bounds the time until midnight.
    """
    yield name, lead
    if not (step := data.derive.get(name)):
        return
    if step.lag:
        lead -= _to_microseconds(step.lag)
        phase = (phase - _to_microseconds(step.lag)) % period
    elif step.daily:
        lead += _DAY - (phase or period)
        period = _DAY
        phase = 0
    elif step.occupancy:  # follows a CO2 decay to its end, without a time limit
        lead = math.inf
    for operand in get_operand_columns(data, name):
        yield from _trace_leads(data, operand, lead, period, phase)


def _list_operations(data: DataSettings, name: str) -> set[str]:
    """Return the keys, such as `lag`, of all the steps that derive the column `name`."""
    if not (step := data.derive.get(name)):
        return set()
    operations = {key for key, value in step if value is not None and key != "of"}
    return operations.union(
        *(_list_operations(data, operand) for operand in get_operand_columns(data, name))
    )


def _to_microseconds(duration: str) -> int:
    return round(parse_duration(duration) * 10**6)
