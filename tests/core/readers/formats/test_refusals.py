"""Formats that are refused by name, and edge lists that no signature may capture."""

import io
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graph_files import read, saved
from nodeloom.readers.checks import NoGraphError
from nodeloom.readers.formats.refusals import BINARY_REFUSALS, TEXT_REFUSALS


def zipped(member):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(member, "")
    return stream.getvalue()


SAMPLES = {
    "GeoDa GAL": "2\n1 1\n2\n2 1\n1\n",
    "multinet": "#LAYERS\nwork,UNDIRECTED\n#EDGES\na,b,work\n",
    "Python pickle": pickle.dumps({"a": [1]}),
    "PyTorch": zipped("archive/data.pkl"),
    "R data": b"RDX3\nX\n\0\0\0\3",
    "HDF5": b"\x89HDF\r\n\x1a\n\0\0",
    "NumPy array": saved(np.save, np.eye(2)),
    "graph-tool": "⛾ gt\1\0".encode(),
    "HDT": b"$HDT\1<",
    "Gephi project": zipped("Project_xml"),
    "Cytoscape session": zipped("CytoscapeSession-2020/3.0.0.version"),
    "UCINET dataset": b"\5DATE:\0\0",
    "Stata, SPSS or SAS": b"<stata_dta><header>\0",
    "graph6": ">>graph6<<A_\n",
    "Tulip": '(tlp "2.3"\n(nodes 0..1)\n(edge 0 0 1)\n)',
    "LEMON": "@nodes\nlabel\n0\n1\n@arcs\n\t\tlabel\n0 1 0\n",
    "GraphStream DGS": "DGS004\ng 0 0\nan a\n",
    "Ligra adjacency": "AdjacencyGraph\n2\n1\n0\n1\n1\n",
    "gSpan": "t # 0\nv 0 1\nv 1 1\ne 0 1 1\n",
    "SteinLib": "33D32945 STP File, STP Format Version 1.0\n",
    "TSPLIB": "NAME : tour\nTYPE : TSP\nDIMENSION : 3\n",
    "Harwell-Boeing": "Title\n   3  1  1  1\nRUA    2  2  2  0\n(40I2) (40I2) (3E25.16)\n",
    "Mermaid": "graph TD\n  a --> b\n",
    "PlantUML": "@startuml\na -> b\n@enduml\n",
    "Cypher": "CREATE (a:Tree {name: 'ash'})\n",
    "SQL dump": "-- a dump\nBEGIN TRANSACTION;\nCREATE TABLE edges (a, b);\n",
    "BibTeX": "% made up\n@article{moss,\n author = {Ash, A}\n}\n",
    "ARFF": "@relation wood\n@attribute a numeric\n@data\n1\n",
    "Newick or NEXUS": "((a:1,b:2):1,c:3);\n",
    "GFA": "H\tVN:Z:1.0\nS\t1\tACGT\n",
    "Bayesian network BIF": "network wood {\n}\nvariable a {\n}\n",
    "OWL": "Prefix(:=<http://example.org/>)\n",
    "OWL/XML": '<?xml version="1.0"?>\n<Ontology xmlns="x"/>',
    "KGML, SBML, GPML or PSI-MI": '<?xml version="1.0"?>\n<!-- x -->\n<pathway name="a"/>',
    "OpenStreetMap": '<osm version="0.6"/>',
    "YAML": "nodes:\n- a\n- b\n",
}
NAMES = {"GeoDa GAL": "a.gal", "UCINET dataset": "a.##h", "YAML": "a.yaml"}


@pytest.mark.parametrize("name", [refusal.name for refusal in BINARY_REFUSALS + TEXT_REFUSALS])
def test_a_known_format_is_refused_by_name(name):
    with pytest.raises(NoGraphError, match=rf"in the {name} format, .*\. [A-Z]"):
        read(SAMPLES[name], NAMES.get(name, "a.txt"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.graph", "1 2\n2 3\n3 1\n"),
        ("a.graph", "3 2\n1 2 5\n2 3 5\n"),
        ("a.txt", "3 3\n2 3\n1 3\n1 2\n"),
        ("a.txt", "4 3\n1 2\n2 3\n3 4\n"),
        ("a.txt", "3 1\n1 2 3\n2 1\n3\n"),
        ("a.txt", "# 1\n1 2\n1 3\n# 2\n2 3\n# 3\n3 1\n"),
        ("a.txt", "# train\na b\nb c\n# valid\nc a\n# test\na d\n"),
        ("a.txt", "# a\na b\n# b\nb c\n# c\nc a\n"),
        ("a.txt", "a b\nb c\n#\na b\n"),
        ("a.txt", "1 5\n2 6\n#\n1 2\n"),
        ("a.txt", "graph {'weight': 2}\n"),
        ("a.txt", "(1,2)\n(2,3)\n"),
        ("a.txt", "<a>\t<r>\t<b>\n<b>\t<r>\t<c>\n"),
        ("a.dl", "dl ml\nml ai\n"),
        ("a.nt", "a\tr\tb\nb\tr\tc\n"),
        ("a.pt", "1 2\n2 3\n"),
    ],
)
def test_an_edge_list_that_resembles_a_format_is_left_alone(name, text):
    assert read(text, name) is None


WORDS = "dl n p c e a t v H S FN VR PT AU TY graph digraph strict network node data base prefix"
WORDS += " @prefix @nodes @relation create table begin format labels flowchart TD NAME 1 2 0.5"


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.tuples(*[st.sampled_from(WORDS.split())] * 3), min_size=1, max_size=4),
    st.sampled_from(" \t,;"),
    st.sampled_from([2, 3]),
)
def test_no_signature_fits_a_table_of_the_formats_own_words(rows, separator, width):
    assert read("".join(separator.join(row[:width]) + "\n" for row in rows), "a.txt") is None
