from dataclasses import replace
from itertools import combinations
from types import SimpleNamespace

import networkx
import numpy as np
import pytest

import nodeloom
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.drawing import raster_numba
from nodeloom.drawing.channel import EntryKind, by_class, by_number, uniform, with_slots
from nodeloom.drawing.labels import Label, LabelKind, cluster_labels, labels_in_view, place_labels
from nodeloom.drawing.properties import encode, find_key
from nodeloom.drawing.raster import Raster
from nodeloom.drawing.raster_numba import warm_up_drawing
from nodeloom.drawing.scatter import DrawOrder, Scatter
from nodeloom.drawing.style import Palette, Style
from nodeloom.drawing.viewport import Viewport
from nodeloom.errors import SettingsError
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Labels, Nodes
from nodeloom.projection.clusters import Clusters
from nodeloom.projection.layout import Layout

PALETTE = Palette(0, 0xFFFFFF, 0x808080, 0x404040, (0xFF0000,) * 20, (0x0000FF, 0x00FF00))


def network_with(n_nodes, **attributes):
    ends = np.zeros(1, np.int32)
    columns = {name: np.array(values, object) for name, values in attributes.items()}
    nodes = Nodes(np.arange(n_nodes).astype(str).astype(object), None, columns)
    return Network(nodes, Edges(ends, ends + n_nodes - 1, np.ones(1)))


def scatter_of(positions, **changes):
    n_nodes = len(positions)
    style = Style.of(network_with(n_nodes), PALETTE, *[uniform(n_nodes)] * 2, with_edges=False)
    frame = Layout(np.arange(n_nodes, dtype=np.int32), np.float32(positions), "PCA")
    return Scatter(DrawOrder(frame, n_nodes), replace(style, **changes))


def red(raster):
    return (raster.image() >> 16 & 255) / 255


def entries_of(channel):
    return [(entry.title, entry.n_nodes) for entry in channel.entries]


@pytest.mark.parametrize("ratio", [1, 1.25, 2])
def test_a_point_is_a_smooth_disc_in_its_place(ratio):
    raster = Raster(scatter_of([[0.123, -0.257]]), Viewport(200, 160, ratio))
    ink = red(raster)
    down, across = np.indices(ink.shape) + 0.5
    assert ink.shape == (160 * ratio, 200 * ratio)
    assert ink.sum() / ink.max() == pytest.approx(np.pi * (raster.radius * ratio) ** 2, rel=0.03)
    centre = np.array([(across * ink).sum(), (down * ink).sum()]) / ink.sum()
    np.testing.assert_allclose(centre / ratio, (112.3, 105.7), atol=0.05)


def test_a_crowd_is_shaded_by_density_and_no_outlier_vanishes():
    positions = np.random.default_rng(0).normal(0, 0.3, (200_000, 2))
    positions[0] = 1.9, 1.4
    scatter, view = scatter_of(positions), Viewport(400, 300)
    far = Raster(scatter, view)
    ink = red(far)
    rings = [ink[145:155, at : at + 10].mean() for at in (195, 235, 265, 300)]
    assert far.shading == 1 and rings == sorted(rings, reverse=True)
    assert ink[9:11, 389:391].max() > 0.4
    near = Raster(scatter, view.zoomed(60, 200, 150))
    assert near.shading == 0 and near.radius > 2


def test_any_view_of_any_points_stays_within_its_arrays(monkeypatch):
    for name in ("count", "dots"):
        monkeypatch.setattr(raster_numba, name, getattr(raster_numba, name).py_func)
    monkeypatch.setattr(raster_numba, "_disc", raster_numba._disc.py_func)
    rng = np.random.default_rng(0)
    scatter = scatter_of(rng.normal(size=(60, 2)))
    for _ in range(30):
        width, height = rng.integers(1, 90, 2).tolist()
        view = Viewport(width, height, rng.uniform(1, 2), *rng.normal(size=2), rng.uniform(5, 90))
        assert Raster(scatter, view).image().min() >= 0xFF000000


def test_drawing_needs_no_kernel_but_those_that_were_warmed_up():
    warm_up_drawing()
    edges = np.array([[0, 1], [1, 2]], np.int32)
    scatter = scatter_of(np.random.default_rng(0).normal(size=(70_000, 2)), edges=edges)
    for view in (Viewport(300, 200, 1, 0, 0, 20), Viewport(50, 50, 1.5, 0.1, 0.2, 1e6)):
        Raster(scatter, view).image()
    kernels = raster_numba.count, raster_numba.shade, raster_numba.dots, raster_numba.lines
    assert [len(kernel.signatures) for kernel in kernels] == [1] * 4


@pytest.mark.parametrize("positions", [[[0, 0]], [[0, 0], [1e-38, 0]]])
def test_points_that_all_but_coincide_are_drawn_as_one(positions):
    scatter = scatter_of(positions)
    assert red(Raster(scatter, Viewport(200, 200).fitted(scatter.bounds())))[100, 100] > 0.8


def test_picking_finds_the_nearest_of_the_visible():
    rng = np.random.default_rng(0)
    positions, visible = rng.normal(size=(500, 2)), rng.random(500) < 0.5
    scatter, view = scatter_of(positions, visible=visible), Viewport(400, 400)
    for pixel in rng.uniform(0, 400, (50, 2)):
        distances = np.where(visible, np.hypot(*(view.pixels(positions) - pixel).T), np.inf)
        assert scatter.node_at(view, *pixel, 12) == (
            distances.argmin() if min(distances) < 12 else None
        )


@pytest.mark.parametrize("n_selected", [1, 50, 900])
def test_a_selection_shows_its_own_edges_or_a_sample_of_them(n_selected):
    ends = np.random.default_rng(0).integers(1000, size=(2, 30_000), dtype=np.int32)
    network = replace(network_with(1000), links=Edges(*ends, np.ones(30_000)))
    style = Style.of(network, PALETTE, *[uniform(1000)] * 2, np.arange(n_selected, dtype=np.int32))
    n_incident = (ends.min(axis=0) < n_selected).sum()
    assert (style.edges.min(axis=1) < n_selected).all() and len(style.edges) >= min(
        n_incident, 1000
    )
    assert style.edges_sampled == (len(style.edges) < n_incident) == (n_selected == 900)


def test_labels_never_overlap_and_the_first_come_first():
    rng, view = np.random.default_rng(0), Viewport(400, 300)
    labels = [
        Label("x" * (1 + at % 9), LabelKind.NAME, *rng.normal(0, 0.6, 2), 4) for at in range(300)
    ]
    found = list(
        place_labels(labels, view, lambda label: (7.3 * len(label.text), 15.5), [(0, 0, 100, 300)])
    )
    assert found[0][0] is labels[0] and 30 < len(found) < 300
    assert all(100 <= left <= 400 - width for _, (left, _, width, _) in found)
    for (_, one), (_, other) in combinations(found, 2):
        apart = [
            one[at] + one[at + 2] <= other[at] or other[at] + other[at + 2] <= one[at]
            for at in (0, 1)
        ]
        assert any(apart)


def test_names_wait_for_a_closer_view():
    scatter, view = scatter_of(np.random.default_rng(0).normal(size=(5000, 2))), Viewport(600, 400)
    assert labels_in_view(Raster(scatter, view), []) == []
    assert len(labels_in_view(Raster(scatter, view.zoomed(15, 300, 200)), [])) > 10


def test_clusters_of_one_name_share_a_label_unless_the_legend_numbers_them():
    positions = np.float32([[0, 0], [1, 1], [-1, -1]])
    names = Categories(("art", "art (2)", "Oz (1939)"), np.arange(3, dtype=np.int32))

    def written(view, **style):
        labels = cluster_labels(
            scatter_of(positions, **style), Clusters(names, positions, np.ones(3))
        )
        return [label.text for label, _ in place_labels(labels, view, lambda _: (20, 10))]

    assert written(Viewport(600, 400)) == ["art", "Oz (1939)"]
    assert written(Viewport(100, 100, x=1, y=1)) == ["art"]
    colour = by_class("Clusters", 3, np.arange(3), names.codes, names.names, "")
    assert written(Viewport(600, 400), colour=colour) == list(names.names)


def test_twenty_classes_get_colours_and_the_rest_grey():
    graph = networkx.empty_graph(254)
    classes = [f"c{size}" for size in range(1, 23) for _ in range(size)]
    networkx.set_node_attributes(graph, dict(enumerate(classes)), "group")
    labelled = encode(NodeColumns(nodeloom.read(graph)), "label")
    plain = encode(NodeColumns(network_with(254, kind=[*classes, None])), "attribute:kind")
    for channel, missing in ((labelled, "unlabelled"), (plain, "no value")):
        assert entries_of(channel)[0] == ("c22", 22)
        assert entries_of(channel)[20:] == [("2 others", 3), (missing, 1)]
        assert PALETTE.colours(channel)[19:] == [0xFF0000, PALETTE.other, PALETTE.unlabelled]


def slots_of(channel):
    return {entry.title: entry.slot for entry in channel.entries if entry.kind is EntryKind.CLASS}


def test_colours_do_not_follow_the_sizes_of_classes():
    for values in ("aab", "aabbbcccc"):
        codes = np.int32(["abc".index(value) for value in values])
        network = network_with(len(values), kind=list(values))
        classes = Categories(tuple(sorted(set(values))), codes)
        labels = Labels(np.arange(len(values), dtype=np.int32), classes)
        columns = NodeColumns(
            replace(network, nodes=replace(network.nodes, types=classes, labels=labels))
        )
        for key in ("label", "type", "attribute:kind"):
            assert slots_of(encode(columns, key)) == dict(
                zip(classes.names, range(3), strict=False)
            )


def test_a_class_that_joins_the_largest_takes_the_colour_of_the_one_that_leaves():
    def channel(sizes):
        classes = Categories(tuple(map(str, range(23))), np.repeat(np.arange(23), sizes))
        return by_class("", sum(sizes), np.arange(sum(sizes)), classes.codes, classes.names, "")

    before = slots_of(channel([1, 1, 3, *[5] * 17, 1, 5, 5]))
    after = slots_of(with_slots(channel([1, 1, 3, *[5] * 17, 9, 5, 5]), before))
    before["20"] = before.pop("2")
    assert after == before and sorted(after.values()) == list(range(20))


def test_an_attribute_without_values_is_all_grey():
    channel = encode(NodeColumns(network_with(2, kind=[None, None])), "attribute:kind")
    assert entries_of(channel) == [("no value", 2)]


def test_nodes_without_a_prediction_are_not_shown_as_labelled_or_guessed():
    network, classes = network_with(6), Categories(("a", "b"), np.int32([0, 1]))
    nodes = replace(network.nodes, labels=Labels(np.int32([0, 1]), classes))
    found = SimpleNamespace(
        nodes=np.r_[2, 3], classes=classes, confidence=np.r_[0.95, 0.6], notes=lambda _: []
    )
    columns = NodeColumns(replace(network, nodes=nodes), found)
    assert entries_of(encode(columns, "prediction")) == [("a", 2), ("b", 2), ("no evidence", 2)]
    confidence = encode(columns, "confidence")
    titles = [confidence.entries[code].title for code in confidence.codes]
    assert titles == [*["label known"] * 2, "over 90%", "50 to 75%", *["no evidence"] * 2]
    assert len(set(PALETTE.colours(confidence))) == 4


def test_numeric_attributes_become_scales():
    years = [*map(str, range(1990, 2020)), "n/a", None]
    channel = encode(NodeColumns(network_with(32, year=years)), "attribute:year")
    assert entries_of(channel)[0] == ("2015 to 2019", 5) and entries_of(channel)[-1] == (
        "no value",
        2,
    )
    colours = PALETTE.colours(channel)
    assert (colours[0], colours[-2]) == PALETTE.scale[::-1]


@pytest.mark.parametrize("seed", range(60))
def test_steps_keep_numbers_in_order_and_say_what_they_hold(seed):
    rng = np.random.default_rng(seed)
    values = [rng.normal(size=200), rng.pareto(0.5, 200), rng.poisson(3, 200) ** 3.0][seed % 3]
    values = values * 10.0 ** rng.integers(-20, 20) + rng.choice([0, 0, 1e6])
    values = np.rint(values) if seed % 2 else values
    channel = by_number("x", values)
    assert 1 <= len(channel.entries) <= 10 and {entry.kind for entry in channel.entries} == {
        EntryKind.STEP
    }
    assert len({entry.title for entry in channel.entries}) == len(channel.entries)
    assert (np.diff(channel.codes[np.argsort(-values)].astype(int)) >= 0).all()
    for code, entry in enumerate(channel.entries):
        if " to " in entry.title:
            low, high = map(float, entry.title.split(" to "))
            members = values[channel.codes == code]
            assert low <= members.min() and members.max() <= high


def test_an_attribute_keeps_its_name_and_a_measure_gives_way():
    network = network_with(2, degree="ab", type="ab", year="12")
    found = [find_key(network, name) for name in ("degree_", "degree", "type", "year")]
    assert found == ["degree", "attribute:degree", "attribute:type", "attribute:year"]
    for name, cure in (("yaer", "Did you mean year"), ("label", "no labels")):
        with pytest.raises(SettingsError, match=cure):
            find_key(network, name)
