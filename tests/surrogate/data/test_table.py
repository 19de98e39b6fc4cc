import pandas as pd
import pytest

from surrogate.data.table import Table
from surrogate.data.table_files import write_table
from surrogate.errors import DataError
from sweeps.readers.table import load_table

CSV_TEXT = "depth,load,wall\n0.25,1234.5,Béton\n3,-2e3,Brick\n"
EXPECTED = ([0.25, 3], [1234.5, -2000], ["Béton", "Brick"])


def read_values(path):
    table = load_table(path, ["depth", "load", "wall"])
    numbers = [table.get_numbers(name).tolist() for name in ("depth", "load")]
    return (*numbers, table.get_categories("wall", ["Brick", "Béton"]))


@pytest.mark.parametrize(
    "content",
    [
        CSV_TEXT.encode(),
        CSV_TEXT.encode("utf-8-sig"),
        CSV_TEXT.encode("utf-16"),
        CSV_TEXT.encode("cp1252"),
        CSV_TEXT.replace("é", "e\N{COMBINING ACUTE ACCENT}").encode(),
        CSV_TEXT.replace("\n", "\r\n").encode(),
        CSV_TEXT.replace("\n", "\r").encode(),
        CSV_TEXT.replace(",", "\t").encode(),
        CSV_TEXT.replace(",", " , ").upper().encode(),
        CSV_TEXT.replace(",", ";").replace(".", ",").encode(),
        CSV_TEXT.replace("\n", ",,\n\n").encode(),
        f"My runs, March\n\n{CSV_TEXT},,\n".encode(),
        CSV_TEXT.replace("wall\n", "wall\n[m],kWh/m2,-\n").encode(),
        CSV_TEXT.replace("1234.5", '"1,234.5"').encode(),
        'depth,load,wall\n"0,25","1.234,5",Béton\n3,-2.000,Brick\n'.encode(),
        "depth;load;wall\n0,25;1.234,5;Béton\n3;-2.000;Brick\n".encode(),
    ],
)
def test_values_are_independent_of_encoding_and_csv_dialect(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    assert read_values(tmp_path / "t.csv") == EXPECTED


def test_workbook_and_parquet_give_same_values(tmp_path):
    frame = pd.DataFrame(dict(zip(["depth", "load", "wall"], EXPECTED, strict=True)))
    frame.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as workbook:
        pd.DataFrame({"notes": ["none"]}).to_excel(workbook, sheet_name="About")
        frame.to_excel(workbook, sheet_name="Runs", startrow=2, index=False)
    assert read_values(tmp_path / "t.parquet") == read_values(tmp_path / "t.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        ("depht,load\n1,2", 'no column "depth"'),
        ("depth,depth\n1,2", '2 columns named "depth"'),
        ("depth,load\n\n1,2\n1,5,3", "row 4 has 3 cells"),
        ("depth,load\n1,2\n\n,3", 'row 4, column "depth": the value is missing'),
        ("depth,load\nn/a,n/a\n1,2", "row 2, column .depth.: the value is missing"),
        ("depth,load\ninf,2", '"inf" is not a number'),
        ("depth;load\n1.234;2", '"1.234" may be 1.234 or 1234'),
        ('depth,load\n"1,234",2', '"1,234" may be 1234 or 1.234'),
    ],
)
def test_invalid_or_ambiguous_table_is_rejected(tmp_path, content, message):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(DataError, match=message):
        read_values(tmp_path / "t.csv")


def test_unknown_column_error_carries_headers():
    with pytest.raises(DataError) as raised:
        Table(pd.DataFrame({"depht": [1], "load": [2]})).get_numbers("depth")
    assert raised.value.unknown_name == "depth"
    assert raised.value.valid_names == ["depht", "load"]


def test_formula_like_text_is_escaped_and_restored(tmp_path):
    labels = ["=1+1", "@home", "-2 K", "plain"]
    write_table(pd.DataFrame({"=x": labels, "y": [-1.5] * 4}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[:2] == ["'=x,y", "'=1+1,-1.5"]
    assert load_table(tmp_path / "t.csv").get_categories("=x", labels) == labels


def test_spellings_of_one_category_are_one_level():
    table = Table(pd.DataFrame({"c": ["Brick", "brick ", "Brick", "N/A", "none", "1", "1.0"]}))
    assert table.list_levels("c") == ["1", "Brick", "none"]


def test_unit_row_of_only_dashes_is_skipped(tmp_path):
    (tmp_path / "t.csv").write_text("wall,ratio\n,-\nbrick,0.3\ntimber,0.4\n")
    assert load_table(tmp_path / "t.csv").get_numbers("ratio").tolist() == [0.3, 0.4]
