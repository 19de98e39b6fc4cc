"""Days of the year and weekday names."""

from datetime import date, datetime

MonthDay = tuple[int, int]

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
LEAP_DAY = (2, 29)
DEFAULT_YEAR = 2017
"""The year that the engine assumes for a RunPeriod with neither a year nor a weekday."""


def parse_month_day(text: str) -> date:
    """Parse "MM-DD" as a date in a non-leap year.

    Raises:
        ValueError: `text` is not such a date.
    """
    try:
        return datetime.strptime(f"{DEFAULT_YEAR}-{text}", "%Y-%m-%d").date()
    except ValueError:
        raise ValueError(f'Write a day as month-day, such as "06-21"; got "{text}".') from None
