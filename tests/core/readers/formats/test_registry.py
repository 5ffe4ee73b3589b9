"""The table of format readers, and readers that other packages add to it."""

import gzip
import subprocess
import sys

import pytest

import nodeloom
from nodeloom.readers.formats import registry
from nodeloom.utils.plugins import PluginWarning

PLUGIN = r"""
import json
import re

from nodeloom.readers.formats.builder import GraphBuilder
from nodeloom.readers.formats.registry import Reader


def read_dimacs(file, options):
    builder = GraphBuilder(file.name)
    for source, target in re.findall(r"(?m)^e (\d+) (\d+)", file.text()):
        builder.add_edge(source, target)
    return builder.build(options)


def read_teams(file, options):
    builder = GraphBuilder(file.name)
    for members in json.loads(file.text())["teams"]:
        builder.add_hyperedge(members)
    return builder.build(options)


DIMACS = Reader("DIMACS", lambda file: file.suffix == "col", read_dimacs)
TEAMS = Reader("Teams", lambda file: file.head.startswith('{"teams"'), read_teams)
"""
DIMACS = "p edge 4 3\ne 1 2\ne 2 3\ne 2 3\n"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a distribution with these entry points, as pip would lay it out."""

    def install(*entry_points):
        info = tmp_path / "site" / "extra_readers-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Name: extra-readers\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text("\n".join(["[nodeloom.readers]", *entry_points]))
        (info.parent / "extra_readers.py").write_text(PLUGIN)
        monkeypatch.syspath_prepend(info.parent)
        registry._plugins.cache_clear()

    yield install
    registry._plugins.cache_clear()
    sys.modules.pop("extra_readers", None)


def test_a_plugin_takes_over_a_format_and_gets_unpacking_merging_and_labels(install, write):
    path = write(gzip.compress(DIMACS.encode()), "path.COL.gz")
    assert nodeloom.read(path).n_nodes == 4
    install("dimacs = extra_readers:DIMACS")
    network = nodeloom.read(path, write("id,class\n1,a\n2,a\n3,b\n", "labels.csv"))
    assert (network.n_nodes, network.links.weights.tolist()) == (3, [1, 2])
    assert network.nodes.labels.classes.names == ("a", "b")
    assert [note.code for note in network.notes] == ["repeated-edges-merged"]


def test_a_plugin_may_claim_a_dialect_of_json_and_leaves_other_files_alone(install, write):
    install("teams = extra_readers:TEAMS")
    teams = nodeloom.read(write('{"teams": [["a", "b", "c"], ["c", "d"]]}', "teams.json"))
    assert (teams.kind, teams.n_nodes, teams.n_edges) == ("hyper", 4, 2)
    assert nodeloom.read(write('{"links": [["a", "b"]]}', "links.json")).n_edges == 1
    assert nodeloom.read(write("a,b\nb,c\n")).n_edges == 2


def test_a_broken_plugin_warns_and_the_others_still_work(install, write):
    install("absent = no_such_module:READER", "dimacs = extra_readers:DIMACS")
    with pytest.warns(PluginWarning, match="absent"):
        assert nodeloom.read(write(DIMACS, "path.col")).n_edges == 2


def test_choosing_a_header_or_layout_overrules_a_format_that_resembles_a_table(write):
    path = write("3 3 2\n1 2 5\n2 3 7\n", "sizes.mtx")
    assert "format-guessed" in [note.code for note in nodeloom.read(path).notes]
    assert (nodeloom.read(path).n_edges, nodeloom.read(path, layout="edges").n_edges) == (2, 3)


def test_reading_a_table_imports_no_format_and_nothing_of_projects(write):
    code = (
        f"import sys; sys.path = {sys.path!r};"
        "from nodeloom.readers.read import ReadOptions, read_network;"
        "assert read_network(sys.argv[1], None, ReadOptions()).n_edges == 1;"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, write("a,b\n")], text=True)
    unwanted = {"jsonschema_rs", "pyoxigraph", "scipy.io", "nodeloom.project"}
    unwanted.add("nodeloom.readers.formats.gml")
    assert unwanted.isdisjoint(loaded.split())
