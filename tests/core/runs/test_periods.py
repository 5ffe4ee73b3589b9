from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import nodeloom
from nodeloom import Project
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.drawing.channel import by_class, inherited_slots
from nodeloom.drawing.properties import encode
from nodeloom.errors import ProjectError, SettingsError
from nodeloom.models.base import Snapshot
from nodeloom.network.part import Part
from nodeloom.network.periods import cut_periods
from nodeloom.projection.umap_layout import umap_layout
from nodeloom.runs.periods import map_periods
from nodeloom.utils.progress import run_to_end
from nodeloom_resources.teams import company


def timed(times, **columns):
    ends = {"source": [f"s{n}" for n in range(len(times))], "target": "hub"}
    return nodeloom.read(pl.DataFrame(ends | columns | {"time": list(map(str, times))}))


def titles(network, cuts=None):
    return [part.title for part in cut_periods(network, cuts).parts]


@pytest.mark.parametrize(
    ("times", "cuts", "expected"),
    [
        ([2001, 2003, 2002], None, ["2001", "2002", "2003"]),
        (range(1990, 2020), 3, ["1990 to 1999", "2000 to 2009", "2010 to 2019"]),
        (
            ["2019-12-30", "2020-01-02"],
            "2020,",
            ["2019-12-30 to 2019-12-31", "2020-01-01 to 2020-01-02"],
        ),
        (range(1990, 2020), "1995,", ["1990 to 1994", "1995 to 2019"]),
        ([0.0, 0.25, 0.5, 1.0], 2, ["time 0 to 0.5", "time 0.5 to 1"]),
        (
            ["2020-01-01 08:00", "2020-01-01 20:10"],
            2,
            ["2020-01-01 08:00 to 2020-01-01 14:00", "2020-01-01 14:00 to 2020-01-01 20:10:01"],
        ),
        (["1969-12-31", "1970-01-01", "1970-04-01"], "quarter", ["1969 Q4", "1970 Q1", "1970 Q2"]),
        (["2024-03-31", "2024-04-01"], "week", ["week of 2024-03-25", "week of 2024-04-01"]),
        (["1959-12-31", "1960-01-01"], "decade", ["1950s", "1960s"]),
        (
            np.arange("2020-01-01", "2020-06-01", dtype="M8[D]"),
            None,
            ["2020-01", "2020-02", "2020-03", "2020-04", "2020-05"],
        ),
    ],
)
def test_periods_are_cut_and_named(times, cuts, expected):
    assert titles(timed(list(times)), cuts) == expected


@pytest.mark.parametrize("kind", ["plain", "hyper"])
@pytest.mark.parametrize("cuts", [2, 7, "each"])
def test_each_period_is_what_its_own_rows_give(kind, cuts):
    rng = np.random.default_rng(0)
    pairs = rng.integers(8, size=(300, 2))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]].astype(str)
    rows = {"source": pairs[:, 0], "target": pairs[:, 1]}
    rows = pl.DataFrame({"members": [";".join(p) for p in pairs]} if kind == "hyper" else rows)
    rows = rows.with_columns(
        weight=rng.integers(1, 5, len(rows)), time=rng.integers(20, size=len(rows))
    )

    def weights(network):
        members = np.split(network.links.members, network.n_edges) if kind == "hyper" else None
        members = members or np.transpose(network.links.ends)
        keys = (frozenset(network.nodes.ids[nodes]) for nodes in members)
        return dict(zip(keys, network.links.weights, strict=True))

    network = nodeloom.read(rows, kind=kind)
    for part in cut_periods(network, cuts).parts:
        own = rows.filter(pl.col("time").is_between(part.period.start, part.period.end, "left"))
        alone, cut = nodeloom.read(own, kind=kind), part.subgraph(network)
        assert weights(cut) == weights(alone)
        assert set(cut.nodes.ids) == set(alone.nodes.ids)


def test_a_period_without_edges_is_skipped_and_named():
    cutting = cut_periods(timed(["2020-01-05", "2020-03-05", "NA"]), "month")
    assert [part.title for part in cutting.parts] == ["2020-01", "2020-03"]
    assert cutting.notes == (
        "Skipped 1 period without edges (2020-02).",
        "Left out 1 edge without a time.",
    )


@pytest.mark.parametrize(
    ("times", "cuts", "message"),
    [
        ([5, 5], None, "fewer than two different times"),
        ([1, 2], "year", "plain numbers"),
        ([1, 2], "often", "cannot be"),
        ([1, 2], 0, "Ask for 2 to 100"),
        ([1, 2], "soon,", "is no time"),
        (range(200), "each", "Choose longer"),
        (["2020-01-05", "2020-03-05"], "1990, 2021", "run from 2020-01-05 to 2020-03-05"),
        (["2020-01-05", "2020-03-05"], "year", "Choose shorter"),
    ],
)
def test_periods_that_cannot_be_cut_are_refused(times, cuts, message):
    with pytest.raises(SettingsError, match=message):
        cut_periods(timed(list(times)), cuts)


def test_a_network_without_times_or_periods_is_refused():
    project = Project(nodeloom.read(pl.DataFrame({"source": ["a"], "target": ["b"]})))
    with pytest.raises(SettingsError, match="have no times"):
        project.train_periods()
    project.add(nodeloom.Run(project.network, dim=4))
    with pytest.raises(ProjectError, match="not on a period"):
        project.periods()


def test_the_periods_of_a_part_stay_within_it():
    network = timed([1, 1, 2, 2, 3])
    edges = np.array([True, False, False, True, False])
    part = Part(network.links.sum_at_nodes(1.0 * edges, 6) > 0, edges, title="some")
    cut = cut_periods(network, None, part).parts
    assert [(one.title, np.flatnonzero(one.edges).tolist()) for one in cut] == [
        ("some, time 1", [0]),
        ("some, time 2", [3]),
    ]


@pytest.fixture(scope="module")
def planted():
    made = company(seed=7, n_people=300, n_movers=15)
    project = Project(nodeloom.read(made.messages, made.people))
    project.train_periods(periods="quarter", maps=False, threads=1)
    return project, made.changes


def test_the_nodes_that_switch_groups_move_most(planted):
    project, changes = planted
    periods = project.periods()
    found = changes.join(periods.movers(len(changes)), "id")
    assert len(found) >= 14
    quarters = [periods.titles.index(title) for title in found["period"]]
    assert (found["quarter"].to_numpy() == quarters).mean() >= 0.9
    assert (found["to"] == found["to_right"]).mean() >= 0.9
    assert [run.warm_started for run in periods.runs] == [False] + [True] * 7


def test_first_appearance_is_a_column_of_dates():
    network = timed(["2020-03-05", "2020-01-05", "NA"])
    first = dict(nodeloom.measure(network, "first_seen").table.rows())
    assert first == {"s0": "2020-03-05", "s1": "2020-01-05", "s2": None, "hub": "2020-01-05"}
    assert nodeloom.find_part(network, "first_seen > '2020-02-01'").rows.tolist() == [0]
    legend = encode(NodeColumns(network), "first_seen").entries
    expected = [("2020-03-05", 1), ("2020-01-05", 2), ("no time", 1)]
    assert [(entry.title, entry.n_nodes) for entry in legend] == expected


def test_a_cluster_inherits_the_colour_of_most_of_its_nodes():
    def channel(codes, names):
        return by_class("", 6, np.arange(6), np.array(codes), names, "")

    earlier, later = channel([0, 0, 0, 1, 1, 1], "ab"), channel([1, 1, 0, 0, 0, 0], "xy")
    assert list(inherited_slots(later, earlier).items()) == [("x", 1), ("y", 0)]


def test_alignment_undoes_any_rotation_of_a_period(planted):
    periods, rng, turned = planted[0].periods(), np.random.default_rng(0), []
    for run in periods.runs[1:]:
        vectors = run.snapshot.vectors(1) @ np.linalg.qr(rng.normal(size=(128, 128)))[0]
        turned.append(replace(run, snapshot=Snapshot(vectors.astype(np.float32), len(vectors))))
    other = replace(periods, runs=(periods.runs[0], *turned))
    assert other.movers(10)["id"].equals(periods.movers(10)["id"])
    for ours, theirs in zip(periods.embeddings(), other.embeddings(), strict=True):
        assert ((ours.vectors - theirs.vectors) ** 2).sum() < 0.02 * (ours.vectors**2).sum()


def test_periods_are_saved_and_told_from_other_series(planted, tmp_path):
    project = replace(planted[0], runs=list(planted[0].runs))
    movers = project.periods().movers()
    project.train_periods(periods="year", maps=False, dim=8)
    project.save(tmp_path / "p.nodeloom")
    project = Project.open(tmp_path / "p.nodeloom")
    assert project.periods().titles == ["2023", "2024"]
    assert project.periods(3).movers().equals(movers)
    assert project.record().title == "LINE on 2024, dim=8"


@pytest.mark.slow
def test_on_the_maps_only_the_movers_travel(planted):
    project, changes = planted
    network = project.network
    runs = run_to_end(map_periods(project.runs, umap_layout))
    steps = np.linalg.norm(
        np.diff([run.map.by_node(network.n_nodes) for run in runs], axis=0), axis=2
    )
    rows = [network.nodes.ids.tolist().index(name) for name in changes["id"]]
    assert np.nanmedian(steps[changes["quarter"].to_numpy() - 1, rows]) > 4 * np.nanmedian(steps)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["deepwalk", "mfdw", "roles", "dhne", "transe"])
def test_other_families_train_through_time(model):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.integers(12, size=(300, 3)).astype(str), ["user", "place", "act"])
    rows = rows.with_columns(year=2000 + rng.integers(3, size=300))
    project = Project(nodeloom.read(rows, kind="hyper"))
    periods = project.train_periods(model, maps=False, dim=8)
    assert periods.titles == ["2000", "2001", "2002"]
    assert periods.movers(3).columns == ["id", "type", "moved", "period", "from", "to"]
