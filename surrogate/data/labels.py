"""Match alternative spellings of categories and column names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import combinations

from surrogate.data.table_files import normalize_name

# The prefixes milli and pico before a unit symbol, as in mW: in upper case they are mega and peta.
_LOWER_CASE_PREFIX = re.compile(r"(?<![^\W\d_])[mp](?=[A-ZΩ][a-zA-Z]?(?![^\W\d_]))")
_SHORT_SYMBOL = re.compile(r"(?!(?:no|on|y|n)$)[-\d., ]*[^\W\d_]{1,2}")


def normalize_spelling(label: object) -> str:
    """Normalize the whitespace and Unicode composition of `label`, and keep its letter case."""
    return unicodedata.normalize("NFC", " ".join(str(label).split()))


def find_matches[Label](requested: object, labels: Iterable[Label]) -> list[Label]:
    """Return the `labels` that equal `requested`, or else those that differ only in case.

    A difference in a unit prefix, as between mW and MW, is never a match.
    """
    spelling = normalize_spelling(requested)
    normalized = normalize_name(spelling)
    similar = [
        (label, normalize_spelling(label))
        for label in labels
        if normalize_name(label) == normalized
    ]
    exact = [label for label, text in similar if text == spelling]
    return exact or [label for label, text in similar if not _has_different_prefix(text, spelling)]


def is_case_significant(spellings: Sequence[str]) -> bool:
    """Return whether `spellings`, which differ only in case, are different levels.

    This holds for symbols of one or two letters (Mg, mg), and for different unit prefixes.
    """
    if len(spellings) == 1:
        return False
    is_symbol = bool(_SHORT_SYMBOL.fullmatch(normalize_name(spellings[0])))
    return is_symbol or any(_has_different_prefix(*pair) for pair in combinations(spellings, 2))


def _has_different_prefix(first: str, second: str) -> bool:
    return any(
        other[prefix.start() : prefix.end()].isupper()
        for text, other in ((first, second), (second, first))
        for prefix in _LOWER_CASE_PREFIX.finditer(text)
    )
