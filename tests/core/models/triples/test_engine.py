"""The triple engine and its samplers, against the formulas."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from networks import network_of, planted
from nodeloom.models.registry import MODELS
from nodeloom.models.triples.data import as_triples
from nodeloom.models.triples.loss import Loss
from nodeloom.models.triples.sampler import (
    BatchShape,
    KnownEdges,
    RelationMix,
    TripleBatch,
    TripleSampler,
)
from nodeloom.models.triples.tables import SamplingConfig, bounded_weights, triple_tables
from nodeloom.training.alias import alias_probabilities
from nodeloom.training.backend_torch import TorchRng
from nodeloom.training.hogwild import HogwildWorkers
from nodeloom.utils.devices import Device
from prepared import one_torch_thread, prepared_model, typed

TYPED = typed(planted(12, 60, n_groups=3))


@pytest.fixture(autouse=True)
def _one_thread():
    with one_torch_thread():
        yield


def plain_loss(kind, margin, pos, neg):
    if kind == "hinge":
        return (margin - pos + neg).relu().mean(2)
    if kind == "softmax":
        return -torch.cat([pos - margin, neg], 2).log_softmax(2)[..., 0]
    if kind == "adversarial":
        weighted = neg.softmax(2).detach() * (-neg - margin).sigmoid().log()
        return -(pos + margin).sigmoid().log()[..., 0] - weighted.sum(2)
    return -(pos + margin).sigmoid().log()[..., 0] - 5 * (-neg - margin).sigmoid().log().mean(2)


@pytest.mark.parametrize("both_ends", [True, False])
@pytest.mark.parametrize("distance", [True, False])
@pytest.mark.parametrize("kind", ["softmax", "hinge", "logistic", "adversarial"])
def test_gradients_are_those_of_the_formula(torch_device, kind, distance, both_ends):
    rng = np.random.default_rng(0)
    sides = torch.tensor(rng.normal(0, 0.5, (2, 3, 9, 4)).astype("f4"), device=torch_device)
    nodes = torch.tensor(rng.integers(6, size=(2, 3, 9)), device=torch_device)
    edge_weights = torch.tensor(rng.uniform(0.25, 4, (3, 5)).astype("f4"), device=torch_device)
    batch = TripleBatch(nodes, edge_weights, None, None)
    losses, gradients = Loss(kind, 0.7, both_ends).gradients(list(sides), batch, distance, None)

    def score(a, b):
        return -(a - b).square().sum(-1) if distance else (a * b).sum(-1)

    ends, negatives = sides.requires_grad_().split([5, 4], dim=2)
    pos = (score(*ends) * (edge_weights if distance else 1))[..., None]
    expected = []
    for kept in range(1 + both_ends):
        neg = score(ends[kept][:, :, None], negatives[1 - kept][:, None])
        itself = nodes[kept, :, :5, None] == nodes[1 - kept, :, None, 5:]
        expected.append(plain_loss(kind, 0.7, pos, neg.masked_fill(itself, -50)))
    torch.stack(expected).sum().backward()
    torch.testing.assert_close(losses, torch.cat(expected, 1).mean(1), atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(torch.stack(gradients), sides.grad, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("kind", ["softmax", "hinge", "logistic"])
def test_an_edge_is_set_only_against_nodes_unlinked_in_its_relation(torch_device, kind, directed):
    triples, _ = as_triples(replace(TYPED, links=replace(TYPED.links, directed=directed)))
    tables = triple_tables(triples, SamplingConfig("ignore", 1, within_type=False))
    sampler = TripleSampler(tables, BatchShape(6, 5, 20), 0, torch_device)
    batch = sampler.batch(0, torch.ones(3, device=torch_device) / 3)
    vectors = np.random.default_rng(0).normal(0, 0.5, (12, 4)).astype("f4")
    sides = torch.tensor(vectors, device=torch_device)[batch.nodes]
    known = KnownEdges(triples, torch_device)
    losses, gradients = Loss(kind, 0.7).gradients(list(sides), batch, False, known)

    linked = np.zeros((3, 12, 12), bool)
    linked[triples.relations, triples.sources, triples.targets] = True
    linked |= linked.transpose(0, 2, 1) & (not directed)
    nodes, expected, n_linked = batch.nodes.cpu().numpy(), [], 0
    sides.requires_grad_()
    for group, kept, edge in np.ndindex(6, 2, 5):
        node, negatives = nodes[kept, group, edge], nodes[1 - kept, group, 5:]
        matrix = linked[int(batch.relations[group])]
        is_linked = (matrix.T if kept else matrix)[node, negatives]
        n_linked += is_linked.sum()
        valid = sides[1 - kept, group, 5 + np.flatnonzero(~is_linked & (negatives != node))]
        pos, neg = sides[:, group, edge].prod(0).sum(), valid @ sides[kept, group, edge]
        expected.append(plain_loss(kind, 0.7, pos.view(1, 1, 1), neg[None, None]))
    assert n_linked > 100
    torch.stack(expected).sum().backward()
    torch.testing.assert_close(losses, torch.stack(expected).view(6, -1).mean(1))
    torch.testing.assert_close(torch.stack(gradients), sides.grad, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("form", ["improved", "paper"])
def test_pmes_paper_form_finds_no_negatives_where_all_nodes_are_linked(form):
    clique = network_of(np.transpose(np.triu_indices(8, 1)))
    (loss,) = (
        prepared_model(clique, "pme", 1, dim=4, form=form).engine.advance(range(2), 2).values()
    )
    assert (loss == 0) == (form == "paper")


@pytest.mark.parametrize("model", ["transe", "transh", "transr", "eoe", "heer"])
def test_the_initial_head_transform_is_the_identity(model):
    interaction = prepared_model(TYPED, model, 1, dim=4).engine._interaction
    vectors = np.random.default_rng(0).random((3, 4), np.float32)
    np.testing.assert_array_equal(
        interaction.transform_head(vectors, interaction.relation(0, 4, {})), vectors
    )


@pytest.mark.parametrize("model", ["pme", "transh", "heer", "complex"])
def test_micro_batches_give_the_same_step(model):
    whole, cut = (prepared_model(TYPED, model, 1, dim=4).engine for _ in range(2))
    assert len(whole._micro_batches) == 1
    cut._micro_batches = [slice(1), slice(1, None)]
    assert cut.advance(range(12), 12) == pytest.approx(whole.advance(range(12), 12), rel=1e-4)
    for name, values in whole.parameters().items():
        np.testing.assert_allclose(cut.parameters()[name], values, rtol=1e-3, atol=1e-4)


def drawn(network, config, probabilities, device):
    triples, _ = as_triples(network)
    sampler = TripleSampler(triple_tables(triples, config), BatchShape(200, 300, 300), 0, device)
    batch = sampler.batch(0, torch.tensor(probabilities, device=device))
    return triples, *(field.cpu().numpy() for field in batch)


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize(("power", "within_type"), [(0.75, True), (0, True), (1, False)])
def test_negatives_follow_type_and_degree(torch_device, power, within_type, directed):
    network = replace(TYPED, links=replace(TYPED.links, directed=directed))
    config = SamplingConfig("ignore", power, within_type)
    triples, nodes, *_ = drawn(network, config, [0, 1.0, 0], torch_device)
    subset, types = triples.subset(triples.relations == 1), triples.types
    for side, ends in zip(nodes, (subset.sources, subset.targets), strict=True):
        degrees = np.bincount(
            ends if directed else np.r_[subset.sources, subset.targets], minlength=12
        )
        expected = (degrees + 0.5) ** power * ((types == 1) | (not within_type))
        negatives = side[types[side[:, 0]] == 1, 300:].ravel()
        found = np.bincount(negatives, minlength=12) / len(negatives)
        np.testing.assert_allclose(found, expected / expected.sum(), atol=0.012)


@pytest.mark.parametrize("mode", ["draws", "distance", "ignore"])
def test_weights_go_into_the_draws_or_the_distances(torch_device, mode):
    network = network_of([(0, 3), (1, 3), (2, 3), (4, 3)], [1, 1e3, 1e6, 0])
    _, nodes, edge_weights, *_ = drawn(network, SamplingConfig(mode, 0), [1.0], torch_device)
    sources, bounded = nodes[0, :, :300], np.array([0.5, 1, 2])
    odds = bounded if mode == "draws" else np.ones(3)
    found = np.bincount(sources.ravel()) / sources.size
    np.testing.assert_allclose(found, odds / odds.sum(), atol=0.01)
    np.testing.assert_allclose(
        edge_weights, bounded[sources] ** 2 if mode == "distance" else 1, 1e-4
    )


def test_weights_count_for_more_where_nodes_have_edges_to_spare():
    def heavy_fraction(n_nodes):
        pairs = np.transpose(np.triu_indices(n_nodes, 1))
        heavy = np.arange(len(pairs)) % 2 == 0
        triples, _ = as_triples(network_of(pairs, np.where(heavy, 1e30, 1)))
        tables = triple_tables(triples, SamplingConfig("draws", 0))
        return alias_probabilities(tables.edge_keep, tables.edge_alias)[heavy].sum()

    # Degrees of 4 and 40 give bounds of 2 and 10.
    assert [heavy_fraction(5), heavy_fraction(41)] == pytest.approx([4 / 5, 100 / 101], abs=1e-4)


def test_a_relations_unit_of_weight_makes_no_difference():
    weights, relations = np.array([1, 2, 5, 1, 3.0]), np.array([0, 0, 0, 1, 1])
    scaled = bounded_weights(weights * 1e6**relations, relations)
    np.testing.assert_allclose(scaled, bounded_weights(weights, relations))


def test_groups_hold_edges_of_one_relation_with_the_given_probabilities(torch_device):
    probabilities = [0.7, 0.1, 0.2]
    triples, nodes, _, relations, across = drawn(
        TYPED, SamplingConfig("draws", 1), probabilities, torch_device
    )
    np.testing.assert_allclose(np.bincount(relations) / 200, probabilities, atol=0.006)
    is_edge = np.zeros((3, 12, 12), bool)
    is_edge[triples.relations, triples.sources, triples.targets] = True
    sources, targets = nodes[:, :, :300]
    assert is_edge[relations[:, None], sources, targets].all()
    assert ((sources % 2 != targets % 2) == across[:, None]).all()


@pytest.mark.parametrize(
    ("sampling", "parts"), [("loss", [16, 12, 2]), ("balanced", [4, 6, 2]), ("edges", [16, 4, 1])]
)
def test_relation_probabilities_follow_the_loss(torch_device, sampling, parts):
    n_edges = np.array([16, 4, 1], np.float32)
    mix = RelationMix(torch.tensor(n_edges, device=torch_device))
    # The last relation was not drawn, and is taken to have the mean loss.
    mix.totals[:2] = torch.tensor([[5.0, 5], [15, 5]])
    mix.end_epoch(sampling)
    expected = 0.9 * np.divide(parts, sum(parts)) + 0.1 * n_edges / 21
    np.testing.assert_allclose(mix.probabilities.cpu(), expected, rtol=1e-5)


class Watch(TorchDispatchMode):
    """Records each operation, and counts the elements that they allocate."""

    def __init__(self):
        super().__init__()
        self.names, self.types, self.n_numbers = set(), set(), 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        self.names.add(operation.overloadpacket.__name__)
        if isinstance(result, torch.Tensor):
            self.types.add(result.dtype)
            self.n_numbers += 0 if operation._schema.returns[0].alias_info else result.numel()
        return result


@pytest.mark.parametrize("form", ["improved", "paper"])
def test_a_step_never_syncs_with_the_device_nor_grows_with_the_nodes(torch_device, form):
    def watched(n_nodes):
        network = typed(replace(planted(n_nodes, 0), links=TYPED.links))
        settings = MODELS["pme"].settings(dim=8, form=form).resolved(network)
        engine = MODELS["pme"].prepare(network, settings, Device(torch_device, "", 1)).engine
        with Watch() as watch:
            engine.advance(range(2), 10)
        moved = np.flatnonzero(engine.parameters()["vectors/squares"])
        assert 12 <= len(moved) <= 2 * 2 * 4 * (32 + 64)
        return watch

    small, large = watched(12), watched(50_000)
    assert small.n_numbers == large.n_numbers
    assert not {"_local_scalar_dense", "nonzero", "_unique2", "masked_select"} & large.names
    assert torch.float64 not in large.types


@pytest.mark.parametrize("form", ["improved", "paper"])
@pytest.mark.parametrize(
    "model", ["pme", "transe", "transh", "transr", "eoe", "heer", "complex", "rotate", "dhne"]
)
def test_steps_stay_on_a_device_whose_values_the_host_cannot_read(model, form, monkeypatch):
    """Torch's meta device stands in for a GPU. It has only shapes, and no generator."""
    run, totals = HogwildWorkers.run, []

    def with_the_hosts_generator(rng, seed, device):
        rng.seed, rng.device, rng.generator = seed, device, torch.Generator()

    monkeypatch.setattr(TorchRng, "__init__", with_the_hosts_generator)
    monkeypatch.setattr("nodeloom.models.dhne.engine.correlate_substitutes", lambda *_: None)

    def until_the_report(*arguments):
        totals.append(run(*arguments))
        raise InterruptedError

    monkeypatch.setattr(HogwildWorkers, "run", until_the_report)
    extra = {"relation_dim": 5} if model in ("pme", "transr") else {}
    settings = MODELS[model].settings(dim=8, form=form, **extra).resolved(TYPED)
    engine = MODELS[model].prepare(TYPED, settings, Device("meta", "", 2)).engine
    with pytest.raises(InterruptedError):
        engine.advance(range(30, 33), 40)
    assert [total.is_meta for total in totals] == [True]
