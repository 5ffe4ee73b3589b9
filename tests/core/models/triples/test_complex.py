"""ComplEx and RotatE against their formulas, and on relations that a translation cannot express."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import logsigmoid, pad

from networks import planted
from nodeloom import Run
from nodeloom.models.base import TrainedModel
from nodeloom.models.registry import MODELS
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Nodes
from nodeloom.utils.devices import Device
from prepared import one_torch_thread, typed

TYPED = typed(planted(12, 60, n_groups=3))


@pytest.fixture(autouse=True)
def _one_thread():
    with one_torch_thread():
        yield


def directed_if(directed):
    return replace(TYPED, links=replace(TYPED.links, directed=directed))


def numbers(rows):
    rows = pad(rows, (0, rows.shape[-1] % 2))
    return torch.complex(rows[..., ::2], rows[..., 1::2])


def effective(model, r, oriented):
    if model == "rotate":
        return r / r.abs() if oriented else torch.ones_like(r)
    return r if oriented else r.real + 0j


def formula(model, h, r, t):
    if model == "rotate":
        return -torch.view_as_real(h * r - t).square().sum((-1, -2)) / 2
    return (h * r * t.conj()).real.sum(-1)


def penalty(kind, end, r):
    """The penalty for one direction of a triple. The other end's is in the other direction."""
    if kind == "n3":
        return 2 * end.abs().pow(3).sum(-1) + r.abs().pow(3).sum(-1)
    others = (end * r).abs().square() if kind == "dura" else r.abs().square() / 2
    return end.abs().square().sum(-1) + others.sum(-1)


def ranking_loss(settings, pos, neg):
    margin = settings.margin
    if settings.loss == "softmax":
        return -torch.cat([pos[:, None] - margin, neg], 1).log_softmax(1)[:, 0]
    weights = neg.softmax(1).detach() if settings.loss == "adversarial" else 5 / neg.shape[1]
    return -logsigmoid(pos + margin) - (weights * logsigmoid(-neg - margin)).sum(1)


@pytest.mark.parametrize(("directed", "dim"), [(True, 4), (False, 5)])
@pytest.mark.parametrize(
    ("model", "chosen"),
    [
        ("complex", {"self_negative": True, "margin": 0.7}),
        ("complex", {"self_negative": False, "penalty": "n3", "reciprocals": True}),
        ("complex", {"form": "paper"}),
        ("rotate", {"self_negative": True}),
        ("rotate", {"form": "paper", "negative_nodes": "any"}),
    ],
)
def test_gradients_are_those_of_the_formula(torch_device, model, chosen, directed, dim):
    network = directed_if(directed)
    settings = MODELS[model].settings(dim=dim, negatives=6, regularisation=0.1, **chosen)
    settings = settings.resolved(network)
    engine = MODELS[model].prepare(network, settings, Device(torch_device, "", 1)).engine
    rng, tables = np.random.default_rng(0), {}
    for name in ("vectors", "relations"):
        values = torch.tensor(rng.normal(0, 0.7, engine.state[name].shape).astype("f4"))
        engine.state[name].copy_(values)
        tables[name] = values.requires_grad_()
    batch = engine._sampler.batch(1, engine._mix.probabilities)
    losses, gradients = engine._gradients(batch, frozen=False)

    n_edges, expected, total = batch.edge_weights.shape[1], [], 0
    assert 0 < batch.across_types.sum() < len(batch.relations)
    for group, across in enumerate(batch.across_types.tolist()):
        rows = batch.nodes[:, group].cpu()
        for kept in (0, 1):
            stored = numbers(tables["relations"])[int(batch.relations[group]), -kept]
            r = effective(model, stored, directed or across)
            anchors = rows[kept, :n_edges, None]
            candidates = rows[1 - kept, n_edges:].repeat(n_edges, 1)
            if settings.self_negative and not across:
                candidates[:, :1] = anchors
            candidates = torch.cat([rows[1 - kept, :n_edges, None], candidates], 1)
            ends = [numbers(tables["vectors"])[nodes] for nodes in (anchors, candidates)]
            scores = formula(model, ends[kept], r, ends[1 - kept])
            itself = (candidates[:, 1:] == anchors) & (not settings.self_negative)
            loss = ranking_loss(settings, scores[:, 0], scores[:, 1:].masked_fill(itself, -50))
            expected.append(loss.mean())
            kind = getattr(settings, "penalty", "l2")
            total += loss.sum() + 0.1 * penalty(kind, ends[0][:, 0], r).sum()
    total.backward()
    torch.testing.assert_close(losses.cpu(), torch.stack(expected).view(-1, 2).mean(1))
    for name, table in tables.items():
        found = torch.zeros_like(table)
        for rows, gradient in gradients[name]:
            found.index_add_(0, rows.cpu(), gradient.cpu().reshape(len(rows), *table.shape[1:]))
        torch.testing.assert_close(found, table.grad, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("directed", "dim"), [(True, 5), (False, 4)])
@pytest.mark.parametrize(("model", "n_rows"), [("complex", 1), ("complex", 2), ("rotate", 1)])
def test_scores_are_the_formula_plus_the_degree_term(model, n_rows, directed, dim):
    network, rng, nodes = directed_if(directed), np.random.default_rng(0), np.arange(12)
    network = replace(network, links=network.links.subset(np.not_equal(*network.links.ends)))
    vectors, relations = (rng.normal(size=(*n, dim)).astype("f4") for n in ([12], [3, n_rows]))
    settings = MODELS[model].settings(**{"reciprocals": True} if n_rows == 2 else {})
    trained = TrainedModel(network, settings.resolved(network), vectors, {"relations": relations})

    out, into = (
        np.bincount(end[network.links.codes == 1], minlength=12) for end in network.links.ends
    )
    degrees = (out, into) if directed else (out + into,) * 2
    expected = 0.75 * np.add.outer(*np.log(np.add(degrees, 0.5))) - 30 * np.eye(12)
    for i, j in np.ndindex(12, 12):
        h, t = numbers(torch.tensor(vectors[[j, i] if i % 2 > j % 2 and not directed else [i, j]]))
        r = effective(model, numbers(torch.tensor(relations[1])), directed or i % 2 != j % 2)
        expected[i, j] += float(formula(model, h, r, t).mean())

    scorer, few = MODELS[model].scorer(trained), np.array([7, 2, 7])
    np.testing.assert_allclose(scorer.table(few, nodes, 1), expected[few], atol=1e-4)
    np.testing.assert_allclose(scorer.table(nodes, few, 1), expected[:, few], atol=1e-4)
    assert scorer.table(few[:0], nodes, 1).shape == (0, 12)
    sources, targets = np.indices((12, 12)).reshape(2, -1)
    np.testing.assert_allclose(scorer.pairs(sources, targets, 1), expected.ravel(), atol=1e-4)


def family_triples():
    """Couples, whose `spouse` is symmetric, in a ring whose `next` and `previous` are inverse."""
    nodes = np.arange(60, dtype=np.int32)
    pairs = (nodes, nodes ^ 1), (nodes, (nodes + 2) % 60), ((nodes + 2) % 60, nodes)
    sources, targets = np.concatenate(pairs, axis=1)
    relations = Categories(("spouse", "next", "previous"), np.int32([0, 1, 2]).repeat(60))
    edges = Edges(sources, targets, np.ones(180), True, relations)
    return Network(Nodes(nodes.astype(str).astype(object)), edges)


@pytest.mark.parametrize("model", ["complex", "rotate"])
def test_symmetric_and_inverse_relations_are_inferred(torch_device, model):
    whole, nodes = family_triples(), np.arange(60)
    hidden = np.arange(180) % 23 == 0
    network = replace(whole, links=whole.links.subset(~hidden))
    run = Run(network, model, dim=32, negatives=32, threads=1, device=torch_device)
    list(run.train())
    scorer, test = run.model.scorer(run.record().trained(network)), whole.links.subset(hidden)
    for head, tail, relation in zip(*test.ends, test.codes, strict=True):
        assert scorer.table(nodes[[head]], nodes, relation).argmax() == tail
        assert scorer.table(nodes, nodes[[tail]], relation).argmax() == head
        by_relation = [scorer.pairs(nodes[[head]], nodes[[tail]], code) for code in range(3)]
        assert np.argmax(by_relation) == relation


@pytest.mark.parametrize("model", ["complex", "rotate"])
def test_a_new_node_is_fitted_through_its_relation(model):
    old = family_triples()
    run = Run(old, model, dim=32, negatives=32, threads=1, device="cpu")
    list(run.train())
    # The new node has 10 as its `next`, so it should be among the `previous` of 10.
    links, one = old.links, np.int32([1])
    relations = Categories(links.relations.names, np.r_[links.codes, one])
    ends = np.r_[links.sources, 60 * one], np.r_[links.targets, 10 * one]
    nodes = Nodes(np.arange(61).astype(str).astype(object))
    grown = Network(nodes, Edges(*ends, np.ones(181), True, relations))
    scorer = run.model.scorer(Run.resume(grown, run.record()).record().trained(grown))
    assert set(np.argsort(scorer.table(10 * one, np.arange(61), 2)[0])[-2:]) == {8, 60}
