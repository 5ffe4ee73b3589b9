"""The factorisation engine against its formulas, in numpy and in torch."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC

from networks import network_of, planted_pairs
from nodeloom.models.factorisation import engine as factorisation
from nodeloom.models.factorisation import svm
from nodeloom.models.factorisation.engine import FactorisationEngine, FeatureBasis, Problem
from nodeloom.models.factorisation.proximity import (
    ProximityOperator,
    smooth_two_hop,
)
from nodeloom.models.factorisation.svm import MaxMarginBias, Svm
from nodeloom.models.transition import transition_matrix
from nodeloom.training.backend import NumpyBackend
from nodeloom.utils.progress import run_to_end

N, WINDOW, RANK, PENALTY = 90, 3, 40, 0.05
RNG = np.random.default_rng(0)
NETWORK = network_of(planted_pairs(N, 400, n_groups=3), RNG.uniform(1, 5, 400), N, directed=True)
P = transition_matrix(NETWORK, follow_direction=True)[0]
M = sum(np.linalg.matrix_power(P.toarray(), power + 1) for power in range(WINDOW)) / WINDOW
T = np.linalg.qr(RNG.standard_normal((N, 20))).Q.astype(np.float32)
ONE_HOT = np.arange(N)[:, None] % 3 == np.arange(3)
MULTILABEL = ONE_HOT | (RNG.random((N, 3)) < 0.2)
POINTS = (RNG.standard_normal((N, 6)) + 1.5 * ONE_HOT @ np.eye(3, 6)).astype(np.float32)


@pytest.fixture(params=["numpy", "torch", pytest.param("gpu", marks=pytest.mark.gpu)])
def backend(request):
    if request.param == "numpy":
        return NumpyBackend(1)
    from nodeloom.training.backend_torch import TorchBackend
    from nodeloom.utils.devices import choose_device

    kind = choose_device("auto" if request.param == "gpu" else "cpu", 1).kind
    if request.param == "gpu" and kind == "cpu":
        pytest.skip("there is no GPU")
    return TorchBackend(kind)


def engine_of(backend, basis=None, membership=None, transition=P):
    bias = None
    if membership is not None:
        bias = MaxMarginBias(csr_array(membership), RANK, 0.1, 0.3, 0, backend)
    return FactorisationEngine(Problem(transition, WINDOW, RANK, PENALTY), 0, backend, basis, bias)


def tables(engine):
    parameters = engine.parameters()
    return parameters["vertex"].astype(float), parameters["context"].astype(float)


def gradients(x, y):
    """Half of the objective's gradient, for X and for Y."""
    residual = x @ y.T - M
    return residual @ y + PENALTY * x, residual.T @ x + PENALTY * y


def test_walks_follow_weight_and_direction_and_end_at_a_sink():
    network = network_of([(0, 1), (0, 2), (1, 2)], [1, 3, 2], directed=True)
    forward, both = (transition_matrix(network, follow)[0].toarray() for follow in (True, False))
    np.testing.assert_allclose(forward, [[0, 0.25, 0.75], [0, 0, 1], [0, 0, 0]])
    np.testing.assert_allclose(both[2], [0.6, 0.4, 0], rtol=1e-6)


def test_products_are_those_with_the_mean_of_the_powers(backend):
    found = ProximityOperator(P, WINDOW, backend)(backend.array(POINTS))
    np.testing.assert_allclose(backend.to_numpy(found), M @ POINTS, atol=1e-5)


def test_each_update_is_the_minimum_over_its_columns(backend):
    engine = engine_of(backend)
    for step in range(8):
        engine.advance(range(step, step + 1), 8)
        block = np.s_[:32] if step % 4 < 2 else np.s_[32:]
        gradient = gradients(*tables(engine))[1 - step % 2]
        np.testing.assert_allclose(gradient[:, block], 0, atol=1e-5)


def test_training_reaches_the_shrunken_svd_and_reports_its_error(backend):
    engine = engine_of(backend)
    loss = engine.advance(range(400), 400)["factorisation"]
    left, values, right = np.linalg.svd(M)
    best = left[:, :RANK] * (values[:RANK] - PENALTY).clip(0) @ right[:RANK]
    x, y = tables(engine)
    np.testing.assert_allclose(x @ y.T, best, atol=1e-3)
    assert loss == pytest.approx(((M - best) ** 2).sum() / (M**2).sum(), rel=0.25)


def test_with_unit_rows_training_reaches_the_svd_of_rows_of_one_length(backend):
    engine = FactorisationEngine(
        Problem(P, WINDOW, RANK, PENALTY, np.ones(N, np.float32)), 0, backend
    )
    engine.advance(range(400), 400)
    scaled = backend.to_numpy(engine._forward.row_scales) * M
    lengths = np.linalg.norm(scaled, axis=1)[M.any(axis=1)]
    # The lengths are estimated from a few random probes.
    assert lengths.std() < 0.3 * lengths.mean()
    assert np.linalg.norm(scaled) == pytest.approx(np.linalg.norm(M), rel=0.25)
    left, values, right = np.linalg.svd(scaled)
    x, y = tables(engine)
    best = left[:, :RANK] * (values[:RANK] - PENALTY).clip(0) @ right[:RANK]
    np.testing.assert_allclose(x @ y.T, best, atol=5e-3)


def test_constrained_columns_are_the_best_that_the_features_allow(backend):
    engine = engine_of(backend, FeatureBasis(T, 12))
    engine.advance(range(engine.steps_per_round + 1), 100)
    x, y = tables(engine)
    weights = T.T @ y[:, :12]
    np.testing.assert_allclose(T @ weights, y[:, :12], atol=1e-5)
    gradient = T.T @ (x @ y.T - M).T @ x[:, :12] + PENALTY * weights
    np.testing.assert_allclose(gradient, 0, atol=1e-5)
    assert not np.allclose(T @ T.T @ y[:, 12:], y[:, 12:], atol=1e-2)


@pytest.mark.parametrize("multilabel", [False, True])
def test_the_svm_finds_liblinears_weights(backend, multilabel):
    labels = (MULTILABEL if multilabel else ONE_HOT).astype(np.float32)
    points, problem = backend.array(POINTS), Svm(3, multilabel, 0.5, backend)
    dual = problem.solve(points, backend.array(labels), backend.array(0 * labels), 1000)
    options = {"C": 0.5, "fit_intercept": False, "tol": 1e-6, "max_iter": 10**6}
    if multilabel:
        fits = [LinearSVC(loss="hinge", **options).fit(POINTS, column) for column in labels.T]
        weights = np.vstack([fitted.coef_ for fitted in fits])
    else:
        fitted = LinearSVC(multi_class="crammer_singer", **options).fit(POINTS, np.arange(N) % 3)
        weights = fitted.coef_
    np.testing.assert_allclose(backend.to_numpy(dual).T @ POINTS, weights, atol=5e-3)
    # At the optimum, the objective equals that of the dual.
    linear = (backend.to_numpy(dual) * (2 * labels - 1 if multilabel else labels)).sum()
    at_zero = 0.5 * (labels.size if multilabel else N)
    loss = float(problem.loss(points, backend.array(labels), backend.array(weights)))
    assert loss == pytest.approx((linear - (weights**2).sum() / 2) / at_zero, rel=1e-3)


def test_support_vectors_alone_move_along_the_biased_gradient(backend):
    known = ONE_HOT & (np.arange(N) < 60)[:, None]
    bias = MaxMarginBias(csr_array(known), 6, 1, 0.3, 0, backend)
    table = backend.array(POINTS.copy())
    run_to_end(bias.fit(table))
    gram = backend.array(np.eye(6))
    bias.apply(table, slice(0, 6), gram, 1e9)
    moved, saved = backend.to_numpy(table) - POINTS, bias.parameters()
    expected, weights = np.zeros_like(moved), saved["svm/weights"]
    for node, dual in zip(saved["svm/nodes"], saved["svm/dual"], strict=True):
        expected[node] = sum(-dual[j] * (weights[node % 3] - weights[j]) for j in range(3))
    scale = np.sqrt((POINTS[:60] ** 2).mean() / (weights**2).mean())
    np.testing.assert_allclose(moved, 0.3 * scale * expected, atol=1e-4)
    assert 0 < (np.abs(moved).max(axis=1) > 1e-4).sum() < 60
    held = 0 * table + 1
    bias.apply(held, slice(0, 6), gram, 1e-3)
    assert ((backend.to_numpy(held) - 1) ** 2).sum() == pytest.approx(
        0.3**2 * 1e-3 * 60 * 6, rel=1e-3
    )


@pytest.mark.parametrize("membership", [ONE_HOT, MULTILABEL], ids=["one", "multilabel"])
def test_every_backend_trains_alike(backend, membership):
    engines = [engine_of(xp, FeatureBasis(T, 12), membership) for xp in (backend, NumpyBackend(1))]
    found, expected = (engine.advance(range(15), 15) for engine in engines)
    assert found == pytest.approx(expected, rel=1e-3)
    assert list(found) == ["factorisation", "SVM"]
    for name, table in engines[1].parameters().items():
        np.testing.assert_allclose(engines[0].parameters()[name], table, atol=1e-3)


def test_updates_in_stages_can_be_saved_at_any_step(backend, monkeypatch):
    monkeypatch.setattr(svm, "_FITTED_NODES", (20, 20))
    monkeypatch.setattr(svm, "_BLOCKS_PER_STAGE", 2)
    whole = engine_of(backend, membership=ONE_HOT)
    whole.advance(range(2 * whole.steps_per_round), 100)
    monkeypatch.setattr(factorisation, "_NNZ_PER_STEP", 0)
    staged = engine_of(backend, membership=ONE_HOT)
    assert staged.steps_per_round == 4 * (WINDOW + 1) + 3
    for steps in np.array_split(np.arange(2 * staged.steps_per_round), 13):
        saved, staged = staged.parameters(), engine_of(backend, membership=ONE_HOT)
        staged.restore(saved)
        staged.advance(range(steps[0], steps[-1] + 1), 100)
    for name, table in whole.parameters().items():
        np.testing.assert_allclose(staged.parameters()[name], table, atol=1e-6)


def test_parameters_of_another_shape_are_refused(backend):
    engine = engine_of(backend)
    with pytest.raises(ValueError, match="shape"):
        engine.restore({name: table[:1] for name, table in engine.parameters().items()})


@pytest.mark.parametrize("constrained", [0, 12, RANK])
def test_new_rows_minimise_the_objective_with_the_old_ones_frozen(backend, constrained):
    features = np.vstack([np.linalg.qr(T[:80]).Q, T[80:]])
    old = engine_of(backend, FeatureBasis(features[:80], constrained), transition=P[:80, :80])
    old.advance(range(40), 40)
    grown = engine_of(backend, FeatureBasis(features, constrained))
    grown.fold_in(old, 80)
    (x, y), (old_x, old_y) = tables(grown), tables(old)
    np.testing.assert_array_equal(np.hstack([x, y])[:80], np.hstack([old_x, old_y]))
    for_x, for_y = gradients(x, y)
    np.testing.assert_allclose(for_x[80:], 0, atol=1e-5)
    np.testing.assert_allclose(for_y[80:, constrained:], 0, atol=2e-3)
    weights = features[:80].T @ old_y[:, :constrained]
    np.testing.assert_allclose(y[80:, :constrained], features[80:] @ weights, atol=1e-5)


def test_smoothing_sums_over_the_other_nodes_within_two_steps():
    blend = P.toarray() + 2 * P.toarray() @ P.toarray()
    np.fill_diagonal(blend, 0)
    alone = ~blend.any(axis=1)
    blend[alone, alone] = 1
    vectors = POINTS.copy()
    smooth_two_hop(P, vectors, rounds=1, threads=1)
    unit = POINTS / np.linalg.norm(POINTS, axis=1, keepdims=True)
    np.testing.assert_allclose(vectors, blend @ unit, atol=1e-5)


@pytest.mark.parametrize("constrained", [0, 12, RANK])
def test_a_warm_start_takes_x_and_solves_for_the_best_y(backend, constrained):
    given, found = np.random.default_rng(1).standard_normal((N, 50), np.float32), np.arange(N) < 80
    engine = engine_of(backend, FeatureBasis(T, constrained))
    engine.initialize(given, found)
    x, y = tables(engine)
    assert np.corrcoef(x[found].ravel(), given[found, :RANK].ravel())[0, 1] > 0.999
    for_y = gradients(x, y)[1]
    np.testing.assert_allclose(for_y[:, constrained:], 0, atol=1e-5)
    np.testing.assert_allclose(T.T @ for_y[:, :constrained], 0, atol=1e-5)
    np.testing.assert_allclose(T @ T.T @ y[:, :constrained], y[:, :constrained], atol=1e-5)


def test_a_warm_start_from_vectors_of_low_rank_still_uses_every_dimension():
    warm, cold = engine_of(NumpyBackend(1)), engine_of(NumpyBackend(1))
    warm.initialize(np.pad(POINTS, [(0, 0), (0, RANK - 6)]), np.ones(N, bool))
    assert warm.advance(range(80), 80) == pytest.approx(cold.advance(range(80), 80), rel=0.1)
