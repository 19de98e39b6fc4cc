import json
import math

import pytest

from surrogate.data.card import Card, Column
from surrogate.errors import DataError
from surrogate.training.domain import Domain
from surrogate.training.output_bounds import get_card_bounds

# Format 1, in stored key order. Each value differs, so that swapped keys are detected.
COLUMN_RECORD = {
    "name": "a",
    "unit": "deg",
    "levels": ["x"],
    "low": 1.0,
    "high": 2.0,
    "whole": True,
    "period": 360.0,
    "formula": "2 * b",
    "edges": [0.0, 3.0],
    "series": "b",
    "step": 4,
}
DOMAIN_RECORD = {
    "ranges": {"a": [0, 3]},
    "bounds": {"a": [0, None]},
    "constraints": ["a > 1"],
    "failure_count": 2,
}
CARD_RECORD = {
    "format": 1,
    "coverage": 0.9,
    "inputs": [COLUMN_RECORD],
    "outputs": [COLUMN_RECORD],
    "errors": {"test": {"a": {"rmse": 0.5, "r2": None}}},
    "provenance": {"study": "office", "rows": 10},
    "domain": DOMAIN_RECORD,
}


def test_stored_card_is_rewritten_byte_for_byte():
    text = json.dumps(CARD_RECORD, indent=2)
    assert Card.from_json(text).to_json() == text


def test_absent_column_keys_take_default_values():
    assert Column.from_record(json.loads('{"name": "a"}')) == Column(name="a")


def test_domain_record_matches_stored_format():
    domain = Domain(
        ranges={"a": (0, 3)},
        bounds={"a": (0, math.inf)},
        constraints={"a > 1": lambda x: x[:, 0] <= 1},
        failure_count=2,
    )
    assert json.dumps(domain.to_record()) == json.dumps(DOMAIN_RECORD)


def test_newer_format_is_rejected():
    with pytest.raises(DataError, match="newer bemsweep"):
        Card.from_json(json.dumps(CARD_RECORD | {"format": 2}))


def test_card_without_domain_uses_training_ranges_and_inferred_bounds():
    record = CARD_RECORD | {
        "inputs": [{"name": "a", "low": 1, "high": 2}],
        "outputs": [{"name": "energy", "low": 5, "high": 9}],
    }
    del record["domain"]
    card = Card.from_json(json.dumps(record))
    assert card.get_range(card.inputs[0]) == (1, 2)
    assert get_card_bounds(card, card.outputs[0]) == (0, math.inf)
