"""The formats that Nodeloom knows by name and does not read, and what to do with each.

Without a row here, a text would pass as a table and give a wrong network.
"""

from typing import NamedTuple

from nodeloom.readers.formats.signatures import Recognise, binary, named, text, xml


class Refusal(NamedTuple):
    name: str
    recognises: Recognise
    cure: str


def _export(program: str, formats: str = "GraphML") -> str:
    return f"Open it in {program}, and export the network as {formats}."


_AS_TABLE = "Write its edges as CSV, under the header source,target."
_WITH_NETWORKX = "Load it with networkx.{}, and pass the graph to nodeloom.read."
_IN_PYTHON = (
    "load it in Python, and pass the networkx graph, data frame or matrix to nodeloom.read."
)

BINARY_REFUSALS = (
    Refusal(
        "Python pickle",
        binary(
            rb"\x80[\x02-\x05][\x95c\]}(\x8c]|\((dp|lp)[01]\n[(SVILc]|ccopy_reg\n",
            "pkl",
            "pickle",
            "gpickle",
        ),
        f"A pickle can run code. If you trust this one, {_IN_PYTHON}",
    ),
    Refusal(
        "PyTorch",
        binary(rb"PK\x03\x04.{26}[^\0]{0,200}/data\.pkl", "pt", "pth"),
        f"It holds a pickle, which can run code. If you trust it, {_IN_PYTHON}",
    ),
    Refusal(
        "R data",
        binary(rb"RD[XAB][23]\n[XAB]\n|X\n\0\0\0[\x02\x03]", "rds", "rda", "rdata"),
        'Load it in R, and save a graph with igraph::write_graph(g, "g.graphml", "graphml"), or a '
        "data frame with write.csv.",
    ),
    Refusal(
        "HDF5",
        binary(rb"\x89HDF\r\n\x1a\n"),
        "Load its adjacency matrix with h5py or anndata, and save that with scipy.sparse.save_npz.",
    ),
    Refusal(
        "NumPy array",
        binary(rb"\x93NUMPY"),
        "Save an adjacency matrix with scipy.sparse.save_npz, or edges as CSV, one a row.",
    ),
    Refusal("graph-tool", binary("⛾ gt".encode()), _export("graph-tool")),
    Refusal("HDT", binary(rb"\$HDT\x01"), "Convert it to N-Triples with hdt2rdf."),
    Refusal(
        "Gephi project", binary(rb"PK\x03\x04.{26}Project_xml", "gephi"), _export("Gephi", "GEXF")
    ),
    Refusal(
        "Cytoscape session",
        binary(rb"PK\x03\x04.{26}CytoscapeSession", "cys"),
        _export("Cytoscape", "CX2 or GraphML"),
    ),
    Refusal("UCINET dataset", lambda file: file.suffix in ("##h", "##d"), _export("UCINET", "DL")),
    Refusal(
        "Stata, SPSS or SAS",
        binary(rb"<stata_dta>|\$FL[23]@\(#\)", "dta", "sav", "sas7bdat"),
        "Export the table as CSV.",
    ),
)

TEXT_REFUSALS = (
    Refusal(
        "graph6",
        text(r">>(di)?graph6<<|>>sparse6<<", "g6", "s6", "d6"),
        _WITH_NETWORKX.format("read_graph6 or read_sparse6"),
    ),
    Refusal(
        "GeoDa GAL",
        named("gal"),
        "Read it with libpysal, and pass the result of to_networkx() to nodeloom.read.",
    ),
    Refusal("multinet", text(r"(?ms).*^#(ACTORS|VERTICES|LAYERS)\s*$.", "mpx"), _AS_TABLE),
    Refusal("Tulip", text(r'(;.*\n\s*)*+\(tlp\s+"'), _export("Tulip", "GML")),
    Refusal(
        "LEMON",
        text(r"(#.*\n\s*)*+@(red_)?nodes\b.*\n(?s:.*)\blabel\b", "lgf", start="@"),
        _AS_TABLE,
    ),
    Refusal("GraphStream DGS", text(r"DGS00\d[ \t]*\n"), _export("GraphStream")),
    Refusal("Ligra adjacency", text(r"(Weighted)?Adjacency(Hyper)?[Gg]raph\s+\d+\s+\d"), _AS_TABLE),
    Refusal(
        "gSpan",
        text(r"t (# )?-?\d+( \d+)?[ \t]*\n\s*v \d+ \S.*\n[ve] \d"),
        "Write the two numbers that follow each e as CSV under the header source,target, with one "
        "file for each graph.",
    ),
    Refusal(
        "SteinLib",
        text(r"(?i)33D32945 STP|SECTION Graph\s+Nodes \d"),
        "Write the three numbers that follow each E as CSV, under the header source,target,weight.",
    ),
    Refusal("TSPLIB", text(r"NAME ?:.*\n(.*\n){0,5}DIMENSION ?: *\d"), _AS_TABLE),
    Refusal(
        "Harwell-Boeing",
        text(r".*\n( +\d+){4,5} *\n(?i:[rcpi][suhzr][ae])( +\d+){3,4} *\n *\("),
        "Load it with scipy.io.hb_read, and save it with scipy.io.mmwrite.",
    ),
    Refusal(
        "Mermaid",
        text(r"(```mermaid\s+)?(%%.*\n\s*)*+(graph|flowchart) +(TD|TB|BT|LR|RL)\b(?s:.*?)(--|==)"),
        _AS_TABLE,
    ),
    Refusal("PlantUML", text(r"@startuml\b(?s:.*?)(--|->|@enduml)"), _AS_TABLE),
    Refusal(
        "Cypher",
        text(
            r"(?i)(//.*\n\s*)*+(:begin\s+|begin\s+)?"
            r"((create|merge)\s*\(\w*\s*[:{]|create (constraint|index) .*\b(on|for) ?\()"
        ),
        "Run it in Neo4j, and export the graph with apoc.export.graphml.all.",
    ),
    Refusal(
        "SQL dump",
        text(
            r"(?is)(\s++|--[^\n]*+|/\*.*?\*/;?|(pragma|begin|set|use|drop) [^;]*+;)*+"
            r"(create table [^(;]{1,200}\(|insert into [^;]{1,500}values\s*\()"
        ),
        "Run it in its database, and export the tables as CSV.",
    ),
    Refusal(
        "BibTeX",
        text(
            r"(?i)([^@\n].*\n|\n){0,20}@(article|book|in[a-z]+|misc|\w*thesis|techreport|string|comment)\s*\{"
        ),
        "Export the records as RIS, which opens as a hypergraph of co-authors.",
    ),
    Refusal(
        "ARFF",
        text(r"(?i)(%.*\n\s*)*+@relation\s.*\n(?s:.*?)@attribute\s"),
        "Save it as CSV in Weka.",
    ),
    Refusal(
        "Newick or NEXUS",
        text(r"(?i)#NEXUS\s+(\[|begin )|\((?=[^;\n]*,)[^;\n]*+;\s*\Z", "nwk", "newick", start="("),
        "Load the tree with Bio.Phylo, and pass the result of to_networkx to nodeloom.read.",
    ),
    Refusal(
        "GFA",
        text(r"H\tVN:Z:|S\t\S+\t([ACGTN]{20}|\*\tLN:i:)"),
        "Write the second and fourth cell of each L line as CSV, under the header source,target.",
    ),
    Refusal(
        "Bayesian network BIF",
        text(r"network\s+\S+\s*\{(?s:.*?)\bvariable\s+\S+\s*\{"),
        "Load it with pgmpy's BIFReader, and pass its model to nodeloom.read.",
    ),
    Refusal(
        "OWL", text(r"Prefix\(\w*:=<|Ontology\(<|Prefix: \w*: <"), "Save it as Turtle in Protégé."
    ),
    Refusal("OWL/XML", xml("Ontology"), "Save it as Turtle in Protégé."),
    Refusal(
        "KGML, SBML, GPML or PSI-MI",
        xml("[Pp]athway|sbml|entrySet"),
        _export("Cytoscape, with the app for that format", "CX2 or GraphML"),
    ),
    Refusal(
        "OpenStreetMap",
        xml("osm"),
        "Load it with osmnx.graph_from_xml, and pass the graph to nodeloom.read.",
    ),
    Refusal("YAML", named("yaml", "yml"), "Write the network as node-link JSON or GraphML."),
)
