"""Insert the separators into compact dates and times, such as 202403041330."""

import pandas as pd

_FIELD_PATTERNS = {
    "Y": r"(?P<Y>(?:19|20)\d\d)",
    "y": r"(?P<y>\d\d)",
    "m": r"(?P<m>0[1-9]|1[0-2])",
    "d": r"(?P<d>0[1-9]|[12]\d|3[01])",
    # A day or a month; their order is inferred later.
    "a": r"(?P<a>0[1-9]|[12]\d|3[01])",
    "b": r"(?P<b>0[1-9]|[12]\d|3[01])",
}
_DATE_LAYOUTS = ("Ymd", "abY", "ymd", "aby")
_CLOCK_PATTERN = (
    r"(?:[T _:-]?(?P<H>[01]\d|2[0-4])(?::?(?P<M>[0-5]\d)(?::?(?P<S>[0-5]\d)(?:\.?(?P<f>\d+))?)?)?)?"
    r"\s*(?P<zone>Z|UTC|[-+]\d\d:?\d\d)?"
)
_MIN_DISTINCT_TIMES = 20
_SAMPLE_SIZE = 500


def expand_compact_times(texts: pd.Series) -> pd.Series:
    """Insert separators if `texts` are compact timestamps, but not Unix or spreadsheet times."""
    non_empty = texts[texts != ""]
    sample = non_empty.iloc[:: max(1, len(non_empty) // _SAMPLE_SIZE)]
    if not sample.str.match(r"\d{6}").any():
        return texts
    sample = _restore_digits(sample)
    if sample.str.fullmatch(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])").all():  # a year and a month
        return texts
    fractions = {layout: _match_layout(sample, layout).mean() for layout in _DATE_LAYOUTS}
    layout = max(fractions, key=fractions.__getitem__)
    # Tolerate mismatches, so that one mistyped time does not turn the others into Unix times.
    if fractions[layout] < (0.5 if layout == "Ymd" else 0.9) or _is_unix_time(sample, layout):
        return texts
    parts = _restore_digits(texts).str.extract(f"^{_build_pattern(layout)}$")
    first, second, third = (parts[field] for field in layout)
    clock = parts[["H", "M", "S", "f"]].fillna("00")
    expanded = first + "-" + second + "-" + third + " " + clock["H"] + ":" + clock["M"]
    expanded += ":" + clock["S"] + "." + clock["f"] + parts["zone"].fillna("")
    return expanded.fillna(texts)


def expand_compact_clocks(texts: pd.Series) -> pd.Series:
    """Format numeric times of day (fractions of a day, hours, HHMM or HHMMSS) as HH:MM:SS."""
    numbers = pd.to_numeric(texts, errors="coerce")
    if numbers.notna().sum() < (texts != "").sum() or not numbers.min() >= 0:
        return texts
    width = texts.str.removesuffix(".0").str.len().max()
    if (numbers.dropna() % 1).any():
        # Larger fractions may be decimal hours or hours and minutes, as in 13.30.
        seconds = (numbers.where(numbers <= 1) * 86_400).round()
        digits = seconds // 3600 * 10_000 + seconds // 60 % 60 * 100 + seconds % 60
    else:
        digits = numbers * (10_000 if width <= 2 else 100 if width <= 4 else 1)
    padded = digits.map("{:06.0f}".format).where(digits.notna(), texts)
    return padded.str.replace(r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3", regex=True)


def _restore_digits(texts: pd.Series) -> pd.Series:
    """Undo storage as numbers, which drops a leading zero and may append ".0"."""
    texts = texts.str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    return texts.mask(texts.str.fullmatch(r"[1-9](?:\d\d){2,5}"), "0" + texts)


def _build_pattern(layout: str) -> str:
    return "".join(_FIELD_PATTERNS[field] for field in layout) + _CLOCK_PATTERN


def _match_layout(texts: pd.Series, layout: str) -> pd.Series:
    parts = texts.str.extract(f"^{_build_pattern(layout)}$")
    if "a" in layout:
        return parts[["a", "b"]].astype(float).min(axis=1) <= 12
    return parts["m"].notna()


def _is_unix_time(texts: pd.Series, layout: str) -> bool:
    """Return whether `texts` are a few Unix times that match `layout` by coincidence."""
    in_range = texts.str.fullmatch(r"(?:1\d|2[01])\d{8}(?:\d{3}){0,3}(?:\.\d+)?").all()
    if layout == "Ymd" or not in_range:
        return False
    return bool(texts.str[:10].nunique() < _MIN_DISTINCT_TIMES)
