"""Parse jEPlus's notation for a parameter's values, such as [0:45:359] & {101} ^ {45}."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import Any

from simulation.energyplus.model.text import read_idf_text, strip_comments
from simulation.energyplus.model.values import parse_number
from simulation.files import find_file
from simulation.settings import Scalar

_MAX_VALUES = 10_000
_MAX_LISTED_RANGE_VALUES = 6


def parse_distribution(
    text: str, directory: Path, selected_number: int, *, is_integer: bool
) -> dict[str, Any]:
    """Return the study keys of the distribution that `text` describes.

    Args:
        text: A sample, or value sets that & adds and ^ removes.
        directory: The base of the paths in @file(...).
        selected_number: Fix the parameter at this value, counted from 1; 0 keeps all values.
        is_integer: Whether ranges and samples are rounded to integers.

    Raises:
        ValueError: `text` is invalid, or has no equivalent in a study file.
    """
    sample_match = re.fullmatch(r"@sample\(([^)]*)\)", text, re.IGNORECASE)
    if sample_match and not selected_number:
        return _translate_sample(*_split_values(sample_match[1]), is_integer=is_integer)
    tokens = re.split(r"\s*([&^])\s*", text if text[:1] in "&^" else f"&{text}")[1:]
    terms = list(zip(tokens[::2], tokens[1::2], strict=True))
    values: list[Scalar] = []
    for operator, set_text in sorted(terms, key=lambda term: term[0] == "^"):  # removals last
        value_set = _parse_value_set(set_text, directory, is_integer)
        if operator == "&":
            values += value_set
        else:
            values = [value for value in values if value not in value_set]
    if selected_number > len(values) or not values:
        raise ValueError("The parameter has too few values.")
    counts = Counter(values)
    if selected_number or len(counts) == 1:
        return {"fixed": values[selected_number - 1]}
    has_duplicates = len(counts) < len(values)
    is_long_range = text.startswith("[") and len(values) > _MAX_LISTED_RANGE_VALUES
    if is_long_range and len(terms) == 1 and not has_duplicates:
        stepped_range = _to_stepped_range(values)
        if stepped_range:
            return stepped_range
    is_weighted = "@file" in text.lower() and has_duplicates
    return {"choice": list(counts), "weights": list(counts.values()) if is_weighted else None}


def _to_stepped_range(values: list[Scalar]) -> dict[str, Any] | None:
    """Return the keys `uniform` and `step` if the monotonic `values` are evenly spaced."""
    numbers = sorted(map(float, values))
    low, high = numbers[0], numbers[-1]
    step = float(f"{(high - low) / (len(numbers) - 1):.12g}")
    if not all(math.isclose(number, low + index * step) for index, number in enumerate(numbers)):
        return None
    return {"uniform": [_parse_scalar(low), _parse_scalar(high)], "step": _parse_scalar(step)}


def _parse_value_set(text: str, directory: Path, is_integer: bool) -> list[Scalar]:
    """Parse {a, b}, [start:step:end] or @file(name, number)."""
    content = text[text.find("(") + 1 : -1] if text.startswith("@") else text[1:-1]
    if text.startswith("{"):
        return _split_values(content)
    if text.lower().startswith("@file("):
        file_name, *arguments = re.split(r"\s*[,;]\s*", content.strip())
        values = _split_values(strip_comments(read_idf_text(find_file(file_name, [directory]))))
        return values[int(arguments[0]) - 1 : int(arguments[0])] if arguments else values
    if not text.startswith("["):
        raise ValueError("Scripts, and samples combined with other values, are not supported.")
    start, step, end = map(float, content.split(":"))
    if not step or not 0 <= (end - start) / step < _MAX_VALUES:
        raise ValueError(f"A range needs 1 to {_MAX_VALUES:,} values.")
    step_count = math.floor((end - start) / step + 1e-9)
    numbers = [start + index * step for index in range(step_count + 1)]
    if is_integer:
        return [math.floor(number + 0.5) for number in numbers]
    return [_parse_scalar(f"{round(number, 14):.12g}") for number in numbers]


def _translate_sample(kind: Scalar, *arguments: Scalar, is_integer: bool) -> dict[str, Any]:
    """Return the distribution of @sample(...). Its last argument, the sample size, is ignored."""
    kind = str(kind).lower()
    values = list(arguments[:-1])
    step = {"step": 1} if is_integer else {}
    if kind in ("d", "discrete"):
        return {"choice": values[::2], "weights": values[1::2]}
    if kind in ("u", "uniform"):
        return {"uniform": values, **step}
    if kind in ("tr", "triangular"):
        return {"triangular": values, **step}
    if kind not in ("n", "normal", "gaussian", "ln", "lognormal"):
        raise ValueError(f'The distribution "{kind}" is not supported.')
    mean, sd = map(float, values)
    if not kind.startswith("l"):
        return {"normal": {"mean": mean, "sd": sd}, **step}
    # jEPlus gives the mean and standard deviation of the logarithm.
    mean = math.exp(mean + sd**2 / 2)
    return {"lognormal": {"mean": mean, "sd": mean * math.sqrt(math.expm1(sd**2))}, **step}


def _split_values(text: str) -> list[Scalar]:
    return [_parse_scalar(token.strip('"')) for token in re.findall(r'"[^"]+"|[^\s,;]+', text)]


def _parse_scalar(value: str | float) -> Scalar:
    number = parse_number(value)
    # A code such as 007 must reach the model as it is written.
    is_code = re.match(r"0\d", str(value)) or "_" in str(value)
    if number is None or not math.isfinite(number) or is_code:
        return str(value)
    return int(number) if number.is_integer() else number
