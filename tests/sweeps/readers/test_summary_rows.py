import numpy as np
import pandas as pd
import pytest

from sweeps.readers.table import load_table

RNG = np.random.default_rng(0)
RUNS = pd.DataFrame(
    {
        "case": [f"run {number}" for number in range(24)],
        "depth": RNG.uniform(0.05, 0.3, 24).round(3),
        "ratio": RNG.uniform(0.1, 0.7, 24).round(2),
        "energy": RNG.uniform(90, 140, 24).round(1),
    }
)
NUMBERS = RUNS.drop(columns="case")


def build_summary_row(label, statistic, rows=NUMBERS):
    return rows.agg([statistic]).round(3).assign(case=label)


def save_and_load_table(
    directory, frame, expected_columns=("depth", "energy"), *, index=False, has_results=True
):
    frame.to_csv(directory / "runs.csv", index=index)
    return load_table(directory / "runs.csv", expected_columns, has_results=has_results)


@pytest.mark.parametrize(
    "parts",
    [
        [RUNS, build_summary_row("Total", "sum")],
        [RUNS, build_summary_row("TOTAL (kWh)", "sum") * [2, 2, 2, 1]],
        [RUNS, build_summary_row("Total of 24 runs", "sum")],
        [RUNS, build_summary_row("All cases", "sum")],
        [RUNS, build_summary_row("Ø", "mean")],
        [RUNS, build_summary_row("Summe", "sum"), build_summary_row("Mittelwert", "mean")],
        [RUNS, *(build_summary_row(name.title(), name) for name in ("mean", "min", "max", "std"))],
        [RUNS, build_summary_row("", "sum"), build_summary_row("", "mean")],
        [NUMBERS, NUMBERS.agg(["sum"])],
        [RUNS[:0], build_summary_row("Average", "mean"), RUNS],
        [RUNS[:12], build_summary_row("North Total", "sum", NUMBERS[:12]), RUNS[12:]],
        [NUMBERS, pd.DataFrame({"depth": ["Average"], "energy": [1.0]})],
    ],
)
def test_summary_rows_are_dropped_and_reported(tmp_path, capsys, parts):
    table = save_and_load_table(tmp_path, pd.concat(parts))
    assert table.get_numbers("energy").tolist() == RUNS["energy"].tolist()
    assert "as a summary of other rows: row" in capsys.readouterr().err


def test_label_in_the_index_is_found_in_frames_and_files(tmp_path):
    frame = pd.concat([NUMBERS, NUMBERS.describe()])
    assert len(save_and_load_table(tmp_path, frame, index=True)) == 24
    assert len(load_table(frame, has_results=True)) == 24
    assert len(load_table(frame)) == 32


@pytest.mark.parametrize(
    "labels",
    [
        ["poor", "good", "average"] * 8,
        ["heating", "cooling", "total"] * 8,
        [*RUNS["case"][:22], "Total retrofit", "max_glazing"],
    ],
)
def test_categories_and_case_names_are_not_summaries(tmp_path, capsys, labels):
    assert len(save_and_load_table(tmp_path, RUNS.assign(case=labels))) == 24
    assert capsys.readouterr().err == ""


def test_case_named_average_between_data_rows_is_kept(tmp_path):
    frame = pd.DataFrame({"case": ["low", "average", "high"], "depth": [1, 2, 3]})
    assert len(save_and_load_table(tmp_path, frame)) == 3


def test_standardized_table_keeps_its_last_rows():
    values = np.random.default_rng(0).normal(size=(5000, 3))
    assert len(load_table(pd.DataFrame(values - values.mean(axis=0)), has_results=True)) == 5000


def test_average_that_does_not_match_is_kept_with_a_warning(tmp_path, capsys):
    assert (
        len(save_and_load_table(tmp_path, RUNS.assign(case=[*RUNS["case"][:23], "Average"]))) == 24
    )
    assert 'row 25 is labelled "Average"' in capsys.readouterr().err


def test_design_list_keeps_center_point_and_drops_total(tmp_path):
    corners = {"a": [-1, -1, 1, 1, 0], "b": [-1, 1, -1, 1, 0], "c": [1, -1, -1, 1, 0]}
    assert len(save_and_load_table(tmp_path, pd.DataFrame(corners), has_results=False)) == 5
    frame = pd.concat([RUNS, build_summary_row("Mean", "mean"), build_summary_row("Total", "sum")])
    assert save_and_load_table(tmp_path, frame, has_results=False).get_texts("case")[-1] == "Mean"


@pytest.mark.parametrize("has_results", [True, False])
def test_level_named_max_among_numbers_is_kept(tmp_path, has_results):
    frame = NUMBERS.assign(depth=[1, 2, 3, "max"] * 6)
    assert len(save_and_load_table(tmp_path, frame, has_results=has_results)) == 24
