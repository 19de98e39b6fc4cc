"""jEPlus-style tags: placeholders in a model's text, for which each design supplies values."""

import re
from collections.abc import Mapping

from simulation.energyplus.model.text import strip_comments
from simulation.settings import Scalar

TagValues = Mapping[str, Scalar]


def find_tags(text: str) -> list[str]:
    """Return the distinct tags of the form @@name@@ in `text`, in order of first occurrence."""
    return list(dict.fromkeys(re.findall(r"@@[^@\s,;]+@@", strip_comments(text))))


def substitute_tags(text: str, tag_values: TagValues) -> str:
    """Replace each tag in `text` with its value.

    One pass matches the longest tag first, so neither the tag X1 nor its value affects X10.
    """
    if not tag_values:
        return text
    pattern = "|".join(map(re.escape, sorted(tag_values, key=len, reverse=True)))
    return re.sub(pattern, lambda match: _format_value(tag_values[match[0]]), text)


def _format_value(value: Scalar) -> str:
    # EPMacro's EQS, and a name such as Wall_@@n@@, distinguish 2 from 2.0.
    return value if isinstance(value, str) else str(value).removesuffix(".0")
