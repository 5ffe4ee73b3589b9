"""A network's contents as plain values that tests can compare."""

from hypothesis import HealthCheck, settings

seeded = settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def edges_of(network):
    """Weights by (source, target), and then the relation where there are relations."""
    names, links = network.nodes.names(), network.links
    pairs = zip(names[links.sources], names[links.targets], strict=True)
    keys = [tuple(pair if network.directed else sorted(pair)) for pair in pairs]
    if links.relations:
        keys = [(*pair, name) for pair, name in zip(keys, links.relations.texts(), strict=True)]
    return dict(zip(keys, links.weights.tolist(), strict=True))


def sets_of(network):
    """Weights by the sorted members, joined by spaces."""
    names, links = network.nodes.names(), network.links
    spans = zip(links.offsets, links.offsets[1:], strict=False)
    keys = [" ".join(sorted(names[links.members[start:end]])) for start, end in spans]
    return dict(zip(keys, links.weights.tolist(), strict=True))


def labels_of(network):
    return {name: network.nodes.labels.of(row) for row, name in enumerate(network.nodes.names())}


def all_of(network):
    nodes = network.nodes
    return (
        network.summary(),
        list(nodes.names()),
        list((sets_of if network.kind == "hyper" else edges_of)(network).items()),
        {name: list(values) for name, values in nodes.attributes.items()},
        nodes.labels and (nodes.labels.attribute, labels_of(network)),
        dict(network.options),
    )
