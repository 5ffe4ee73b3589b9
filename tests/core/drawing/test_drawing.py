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
from nodeloom.drawing.labels import Label, LabelKind, labels_in_view, place_labels
from nodeloom.drawing.properties import encode, find_key
from nodeloom.drawing.raster import Raster
from nodeloom.drawing.raster_numba import warm_up_drawing
from nodeloom.drawing.regions import Regions
from nodeloom.drawing.scatter import DrawOrder, Scatter
from nodeloom.drawing.style import Palette, Style
from nodeloom.drawing.viewport import Viewport
from nodeloom.errors import SettingsError
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Labels, Nodes
from nodeloom.projection.clusters import ClusterLevel, Clusters
from nodeloom.projection.layout import Layout
from nodeloom.projection.trust import Trust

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


def linked_scatter(n_edges=40_000, **changes):
    """Two round groups of 1,000 nodes at x = -1 and 1, and edges from each to the other."""
    rng = np.random.default_rng(0)
    positions = rng.normal(0, 0.1, (2000, 2)) + np.repeat([[-1, 0], [1, 0]], 1000, axis=0)
    ends = np.divmod(rng.choice(1000 * 1000, n_edges, replace=False).astype(np.int32), 1000)
    network = replace(network_with(2000), links=Edges(ends[0], ends[1] + 1000, np.ones(n_edges)))
    style = Style.of(network, PALETTE, *[uniform(2000)] * 2)
    layout = Layout(np.arange(2000, dtype=np.int32), np.float32(positions), "PCA")
    return Scatter(DrawOrder(layout, 2000), replace(style, **changes))


def measure(text, kind):
    return 7.3 * len(text), 15.5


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
    Raster(linked_scatter(), Viewport(300, 200)).image()
    kernels += raster_numba.trace, raster_numba.wash
    assert [len(kernel.signatures) for kernel in kernels] == [1] * 6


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
    found = list(place_labels(labels, view, measure, [(0, 0, 100, 300)]))
    assert found[0][0] is labels[0] and 30 < len(found) < 300
    assert all(100 <= left <= 400 - width for _, (left, _, width, _) in found)
    for (_, one), (_, other) in combinations(found, 2):
        apart = [
            one[at] + one[at + 2] <= other[at] or other[at] + other[at + 2] <= one[at]
            for at in (0, 1)
        ]
        assert any(apart)


def test_many_edges_show_as_density_from_afar_where_they_run():
    raster = Raster(linked_scatter(), Viewport(300, 200))
    grey = raster.image() & 255
    assert len(raster.edges) == 0 and grey[100, 150] > grey[85, 150] > grey[10, 150] == 0
    one_group = linked_scatter(visible=np.arange(2000) < 1000)
    assert not (Raster(one_group, Viewport(300, 200)).image() & 255).any()


@pytest.mark.parametrize("is_picture", [False, True])
def test_many_edges_are_drawn_singly_from_close_by(is_picture):
    scatter = linked_scatter()
    raster = Raster(scatter, Viewport(300, 200, x=-1, scale=6000), is_picture=is_picture)
    links = scatter.style.network.links
    ends = np.c_[links.sources, links.targets]
    wanted = ends[np.isin(ends, raster.nodes_in_view).any(axis=1)]
    assert len(wanted) > 100 and not raster.has_edge_density
    assert sorted(np.sort(raster.edges).tolist()) == sorted(wanted.tolist())


def test_edges_that_a_frame_has_no_time_for_stay_as_density_and_a_picture_has_all():
    scatter, view = linked_scatter(7000), Viewport(600, 400, scale=200)
    frame, picture = Raster(scatter, view), Raster(scatter, view, is_picture=True)
    assert 0 < len(frame.edges) < 7000 and frame.has_edge_density
    assert len(picture.edges) == 7000 and not picture.has_edge_density


def test_a_few_labelled_nodes_are_drawn_large_and_on_top_of_the_grey():
    positions = np.random.default_rng(0).normal(0, 0.3, (50_000, 2))
    positions[0] = 0
    colour = by_class("Labels", 50_000, np.int32([0]), np.int32([0]), ("rare",), "unlabelled")
    image = Raster(scatter_of(positions, colour=colour), Viewport(200, 200)).image()
    assert (image[98:102, 98:102] == 0xFFFF0000).all()


def test_names_wait_for_a_closer_view_unless_their_column_is_chosen():
    positions, view = np.random.default_rng(0).normal(size=(5000, 2)), Viewport(600, 400)
    scatter = scatter_of(positions)
    assert labels_in_view(Raster(scatter, view), None, measure) == []
    assert len(labels_in_view(Raster(scatter, view.zoomed(15, 300, 200)), None, measure)) > 10
    network = network_with(5000, code=[f"code {node}" for node in range(5000)])
    chosen = Raster(scatter_of(positions, network=network, name_by="code"), view)
    assert {label.text[:5] for label in labels_in_view(chosen, None, measure)} == {"code "}


def grid_of_clusters():
    """Four regions in a row, each a column of three finer clusters of 200 nodes."""
    centres = np.float32([(x, y) for x in (-1.5, -0.5, 0.5, 1.5) for y in (-0.3, 0, 0.3)])
    codes = np.repeat(np.arange(12, dtype=np.int32), 200)
    positions = centres[codes] + np.random.default_rng(0).uniform(-0.1, 0.1, (2400, 2))
    regions = Categories(tuple(f"the region {n}" for n in range(4)), codes // 3)
    finer = Categories(tuple(f"part {n}" for n in range(12)), codes)
    levels = (
        ClusterLevel(regions, centres[1::3], np.full(4, 600)),
        ClusterLevel(finer, centres, np.full(12, 200)),
    )
    return scatter_of(positions), Clusters(levels)


def test_finer_clusters_are_named_as_the_view_closes_in():
    scatter, clusters = grid_of_clusters()

    def names(view):
        return [region.name for region in Regions(scatter, clusters).in_view(Raster(scatter, view))]

    assert names(Viewport(600, 400)) == list(clusters.of_nodes.names)
    assert names(Viewport(600, 400, x=-1.5, scale=500)) == ["part 0", "part 1", "part 2"]


def test_a_clusters_label_keeps_off_the_other_clusters():
    (scatter, clusters), view = grid_of_clusters(), Viewport(600, 400, scale=45)
    labels = labels_in_view(Raster(scatter, view), Regions(scatter, clusters), measure)
    pixels, placed = view.pixels(scatter.positions.T), list(place_labels(labels, view, measure))
    assert len(placed) == 4
    for label, (left, top, width, height) in placed:
        covered = ((pixels > (left, top)) & (pixels < (left + width, top + height))).all(axis=1)
        assert set(clusters.of_nodes.texts()[covered]) <= {label.text}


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


@pytest.mark.parametrize("is_exact", [True, False])
def test_the_legend_of_trust_says_whether_it_is_exact(is_exact):
    trust = Trust(0.5, np.float32([0.1, 0.9]), 10, is_exact)
    channel = encode(NodeColumns(network_with(2), trust=trust), "trust")
    assert ("approximately" in channel.footnote) != is_exact


def test_a_property_that_another_release_saved_is_not_available():
    assert "unheard of" not in NodeColumns(network_with(2)).names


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
