import pandas as pd
import pytest

from surrogate.data.dataset import Dataset
from surrogate.data.table import Table
from surrogate.errors import DataError


def create_table(*labels):
    return Table(pd.DataFrame({"unit": labels, "y": range(len(labels))}))


@pytest.mark.parametrize("labels", [("MW", "mW"), ("5 MPa", "5 mPa"), ("Mg", "mg"), ("A", "a")])
def test_symbols_that_differ_in_case_are_different_levels(labels):
    data = Dataset.from_table(create_table(*labels, *labels), ["unit"], ["y"])
    assert data.decode_inputs()["unit"].tolist() == [*labels, *labels]


@pytest.mark.parametrize("labels", [("Low-E", "low-e"), ("No", "NO"), ("kWh", "KWH")])
def test_words_that_differ_in_case_are_one_level(labels):
    assert create_table(labels[0], *labels).list_levels("unit") == [labels[0]]


def test_lookup_distinguishes_milli_from_mega():
    table = create_table("mW", "MW", "KW")
    assert table.get_categories("unit", ["MW", "mW", "kW"]) == ["mW", "MW", "kW"]
    with pytest.raises(DataError, match='"mw" may be MW or mW'):
        create_table("mw").get_categories("unit", ["MW", "mW"])
    with pytest.raises(DataError, match='"mW" is not a known category'):
        create_table("mW").get_categories("unit", ["MW", "kW"])
    with pytest.raises(DataError, match="no column"):
        Table(pd.DataFrame({"Power (mW)": [1]})).get_numbers("power (MW)")
