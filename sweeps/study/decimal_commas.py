"""Detect decimal commas in a study file, which YAML reads as separators or as text."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ruamel.yaml.nodes import CollectionNode, MappingNode, Node, ScalarNode, SequenceNode

_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?")
_INTEGER_END = re.compile(r"(?<![\d.])\d+$")
_EXPRESSION_END = re.compile(r"[<>=*/+] *-?\d+$| - *\d+$")
_FRACTION_START = re.compile(r"\d+(?![\d.])")
_TWO_NUMBERS = re.compile(r"\d+[; ]+[-+]?\d+")
# The values of these keys are compared with a logger's text, in which -999,0 is valid.
_TEXT_KEYS = ("missing", "rename")


def find_decimal_commas(node: Node | None, *, is_choice: bool = False) -> Iterator[tuple[int, str]]:
    """Yield the line number and text of each unquoted number with an apparent decimal comma."""
    if node is None:
        return
    if _is_plain_scalar(node) and _DECIMAL_COMMA.fullmatch(node.value):
        yield node.start_mark.line + 1, node.value
    if isinstance(node, MappingNode):
        pairs = [
            (key, value) for key, value in node.value if str(key.value).lower() not in _TEXT_KEYS
        ]
        children = [child for pair in pairs for child in pair]
        choices = [value for key, value in pairs if str(key.value).lower() == "choice"]
    else:
        choices = []
        children = node.value if isinstance(node, SequenceNode) else []
    if isinstance(node, CollectionNode) and node.flow_style:
        for first, second in _find_split_numbers(node, children, is_choice=is_choice):
            yield first.start_mark.line + 1, f"{first.value},{second.value}"
    for child in children:
        yield from find_decimal_commas(child, is_choice=child in choices)


def _is_plain_scalar(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style


def _find_split_numbers(
    parent: Node, children: list[Node], *, is_choice: bool
) -> Iterator[tuple[Node, Node]]:
    """Yield adjacent nodes that seem to be one number.

    [1,2,3] and [0,5] are lists of integers, but [0,5, 1,25] and [0,05] are ambiguous.
    """
    if isinstance(parent, MappingNode):
        valueless_keys = [key for key, value in parent.value if value.value == ""]
        for first, second in pairwise(child for child in children if child.value != ""):
            if _is_split_candidate(first, second) and {first, second} & {*valueless_keys}:
                yield first, second
        return
    pairs = list(pairwise(children))
    is_joined = [_is_split_candidate(*pair) for pair in pairs]
    has_spaces = any(second.start_mark.index > first.end_mark.index + 1 for first, second in pairs)
    has_triple = any(left and right for left, right in pairwise(is_joined))
    if (
        is_choice
        and all(is_joined)
        and _is_sorted_only_as_decimals([child.value for child in children])
    ):
        yield pairs[0]
    for (first, second), joined in zip(pairs, is_joined, strict=True):
        if joined and (
            (has_spaces and not has_triple)
            or (re.match(r"0\d", second.value) and not re.match(r"0\d", children[0].value))
            or _EXPRESSION_END.search(first.value)
            or _TWO_NUMBERS.fullmatch(second.value)
        ):
            yield first, second


def _is_sorted_only_as_decimals(texts: list[str]) -> bool:
    """True for [0,5,1,25]. A fraction that ends in 0 suggests integers, as in [0,180,90,270]."""
    integer_parts = texts[::2]
    fractions = texts[1::2]
    if len(texts) < 4 or len(texts) % 2 or not all(map(str.isdecimal, texts)):
        return False
    if any(fraction != "0" and fraction.endswith("0") for fraction in fractions):
        return False
    decimals = [float(".".join(pair)) for pair in zip(integer_parts, fractions, strict=True)]
    integers = list(map(int, texts))
    return decimals == sorted(set(decimals)) and integers != sorted(integers)


def _is_split_candidate(first: Node, second: Node) -> bool:
    return (
        _is_plain_scalar(first)
        and _is_plain_scalar(second)
        and second.start_mark.index == first.end_mark.index + 1
        and bool(_INTEGER_END.search(first.value) and _FRACTION_START.match(second.value))
    )
