"""Sparse and dense products against scipy and torch."""

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from networks import planted
from nodeloom.models.transition import transition_matrix
from nodeloom.training import sparse_numba
from nodeloom.training.backend import matmul
from nodeloom.training.backend_torch import TorchBackend
from prepared import one_torch_thread


@pytest.fixture(autouse=True)
def _one_thread():
    with one_torch_thread():
        yield


@pytest.mark.parametrize(("width", "threads"), [(32, 1), (5, 3), (16, 2), (20, 3)])
def test_the_kernel_multiplies_as_scipy_does(width, threads, monkeypatch):
    monkeypatch.setattr(sparse_numba, "_NNZ_PER_THREAD", 1)
    matrix = transition_matrix(planted(300, 250), follow_direction=True)[0]
    dense = np.random.default_rng(0).random((300, width), np.float32)
    found = sparse_numba.SparseMultiplier(matrix)(dense, threads)
    np.testing.assert_allclose(found, matrix @ dense, atol=1e-6)
    assert len(sparse_numba._multiply_rows.signatures) == 1


def test_the_sparse_product_in_torch_takes_hubs_and_empty_rows(torch_device):
    rng = np.random.default_rng(0)
    matrix = rng.random((1300, 1300)) * (rng.random((1300, 1300)) < 0.01)
    matrix[3], matrix[4], matrix[-1], dense = 1, 0, 0, rng.random((1300, 4))
    backend = TorchBackend(torch_device)
    found = backend.sparse(csr_array(matrix))(backend.array(dense))
    np.testing.assert_allclose(backend.to_numpy(found), matrix @ dense, rtol=1e-4)


@pytest.mark.parametrize("stack", [(), (3,)])
def test_products_have_the_values_and_gradients_of_torch(torch_device, stack):
    rng = np.random.default_rng(0)
    left, right, by_result = (
        torch.tensor(rng.normal(size=(*stack, *shape)).astype("f4"), device=torch_device)
        for shape in ((5, 4), (2, 4), (5, 2))
    )
    leaves = [tensor.requires_grad_() for tensor in (left, right)]
    ours, theirs = (
        [result, *torch.autograd.grad(result, leaves, by_result)]
        for result in (matmul(left, right.mT), left @ right.mT)
    )
    torch.testing.assert_close(ours, theirs)
