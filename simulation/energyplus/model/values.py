"""Parse and compare the names and field values of IDF objects."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from simulation.settings import Scalar


def parse_number(value: Any) -> float | None:
    """Return `value` as a float, or None if it is blank or not numeric."""
    try:
        return float(value)
    except ValueError:
        return None


@cache
def normalize_name(name: str) -> str:
    """Reduce `name` to lower-case letters and digits, without any unit in braces."""
    return re.sub(r"[^a-z0-9]", "", re.sub(r"\{.*\}", "", name.lower()))


def matches_any(name: object, patterns: Iterable[object]) -> bool:
    """Return whether `name` matches one of `patterns`, ignoring case. * and ? are wildcards.

    The comparison is textual, so "1.1" does not match "1.10".
    """
    return any(_compile_wildcards(str(pattern)).fullmatch(str(name)) for pattern in patterns)


def matches_value(value: Scalar, candidates: Iterable[Scalar]) -> bool:
    """Return whether `value` matches one of `candidates`: numbers by value, text as a pattern."""
    return any(
        matches_any(value, [candidate])
        if isinstance(candidate, str)
        and (isinstance(value, str) or parse_number(candidate) is None)
        else parse_number(value) == parse_number(candidate)
        for candidate in candidates
    )


@cache
def _compile_wildcards(pattern: str) -> re.Pattern[str]:
    # Not fnmatch: square brackets are common in object names.
    return re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), re.IGNORECASE)
