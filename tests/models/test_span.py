import torch

from ramankit.models.preprocessing.span import measured_indices, measured_span, within

ROWS = torch.tensor([[0, 1, 0, 1, 0, 1, 0], [1, 1, 1, 0, 0, 1e-30, 1e-30], [0, 1, 1, 1, 1, 1, 1]])


def test_level_ends_are_not_measured_and_a_level_middle_is():
    assert [end.tolist() for end in measured_indices(ROWS)] == [[0, 2, 0], [6, 5, 1]]


def test_the_mask_includes_both_ends_less_any_margin():
    span, places = measured_span(ROWS[1:2]), torch.arange(7.0)
    assert within(places, *span).tolist() == [[0, 0, 1, 1, 1, 1, 0]]
    assert within(places, *span, margin=1).tolist() == [[0, 0, 0, 1, 1, 0, 0]]
