import numpy as np
import pytest
import torch

from surrogate.algorithms.lstm import (
    FinalHiddenState,
    LstmOptions,
    SequenceTrainingSet,
    train_lstms,
)
from surrogate.families.lstm import compute_final_state


def test_state_and_gradient_match_torch_lstm():
    torch.manual_seed(0)
    reference = torch.nn.LSTM(2, 5).double()
    reference.bias_hh_l0.data.zero_()
    parameters = [reference.weight_hh_l0, reference.weight_ih_l0, reference.bias_ih_l0]
    # torch puts the candidate before the output gate.
    row_order = torch.arange(20).reshape(4, 5)[[0, 1, 3, 2]].ravel()
    weights = torch.column_stack(parameters).detach()[row_order][None].requires_grad_()
    x = torch.randn(7, 3, 2, dtype=torch.float64)
    loss_weights = torch.randn(3, 5)

    expected = reference(x)[0][-1]
    actual = FinalHiddenState.apply(weights, x.mT[:, None])[0].T
    for state in (expected, actual):
        (state * loss_weights).sum().backward()

    torch.testing.assert_close(actual, expected)
    expected_gradient = torch.column_stack([parameter.grad for parameter in parameters])[row_order]
    torch.testing.assert_close(weights.grad[0], expected_gradient)
    numpy_state = compute_final_state(weights[0].detach().numpy(), list(x.numpy()))
    assert numpy_state == pytest.approx(expected.detach().numpy())


def test_result_is_independent_of_other_networks_in_the_batch():
    generator = np.random.default_rng(0)
    training_sets = [
        SequenceTrainingSet(
            generator.normal(size=(row_count, 4, 1)),
            np.zeros((row_count, 0)),
            generator.normal(size=(row_count, 2)),
        )
        for row_count in (9, 30)
    ]
    options = LstmOptions(step_count=20)
    batched_weights, _ = train_lstms(training_sets, options, 5)[1]
    ((separate_weights, _),) = train_lstms(training_sets[1:], options, 6)
    assert batched_weights == pytest.approx(separate_weights, abs=1e-4)
