import numpy as np

from surrogate.data.class_bins import compute_bin_edges, format_class_labels


def test_bins_of_a_given_width_cover_all_values():
    edges = compute_bin_edges(np.array([17.0, 20.0]), 2)
    assert format_class_labels(edges) == ["16 to 18", "18 to 20", "20 to 22"]


def test_explicit_edges_are_extended_to_cover_all_values():
    assert compute_bin_edges(np.array([17.0, 27.0]), [18, 21, 26]) == [15, 18, 21, 26, 31]
