"""Rewrite uncommon timestamp formats as a plain date, a space and a time of day."""

import re

import pandas as pd

CLOCK_PATTERN = r"\d{1,2}[:h]\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[aApP]\.?[mM]\.?)?|\d{1,2} ?[aApP][mM]"
PLAIN_DATE_PATTERN = r"\d{1,4}[-/. ](?:\d\d?|[A-Za-z]{3})[-/. ](?:\d{4}|\d\d?)"
_WEEKDAY = r"(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_DATE_THEN_SEPARATOR = rf"^({PLAIN_DATE_PATTERN})[\sT,_:@-]+"
# Applied in this order. Each comment shows an example that the pattern matches.
_REWRITES = (
    (rf"^({CLOCK_PATTERN})[\s,]+(.+)$", r"\2 \1"),  # 13:30 03/01/2023
    (r"^[^\W\d_]+[.,]*\s+(?=\d+[-/.]\w+[-/.]\d)", ""),  # Wed 03/01/2023, in any language
    (rf"\s*\((?:{_WEEKDAY}|\w)\)|\s+{_WEEKDAY}\b", " "),  # 23/03/01 (Wed)
    (r"^(\d\d[年년])", r"20\1"),  # 23年3月1日
    (r"^(\d{4})[年년_:] ?(\d\d?)[月월_:] ?(\d\d?)[日일]?", r"\1-\2-\3 "),  # 2023_03_01
    (r"^(\d+)\. ?(\d\d?)\. ?(\d+)\.?(?=\s|$)", r"\1.\2.\3"),  # 23. 3. 1.
    (rf"{_DATE_THEN_SEPARATOR}(\d\d)[-_.]?(\d\d)[-_.]?(\d\d)$", r"\1 \2:\3:\4"),  # 13-30-00
    (rf"{_DATE_THEN_SEPARATOR}(\d\d)[-_]?(\d\d)$", r"\1 \2:\3"),  # 1330; 13.50 may be hours
    (rf"{_DATE_THEN_SEPARATOR}(\d\d?)$", r"\1 \2:00"),  # 13
    (rf"{_DATE_THEN_SEPARATOR}(?=\d)", r"\1 "),  # 03/01/2023 - 13:30
)


def normalize_timestamps(texts: pd.Series) -> pd.Series:
    for pattern, replacement in _REWRITES:
        texts = texts.str.replace(re.compile(pattern), replacement, regex=True)
    return texts
