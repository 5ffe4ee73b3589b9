"""One small network in each graph format, and ways to look at what a reader makes of a file."""

import io

import numpy as np
from scipy import io as scipy_io
from scipy import sparse

from nodeloom.network.series import KEY_SEPARATOR
from nodeloom.readers.formats.registry import read_format
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import HyperedgeRows


def read(data, name="network", **options):
    data = data.encode() if isinstance(data, str) else data
    return read_format(InputFile(name, data), ReadOptions(**options))


def edges(contents):
    """List the rows as (end, ..., weight), with a typed key as TYPE:ID."""
    frame = contents.links.frame
    if isinstance(contents.links, HyperedgeRows):
        return [(*members, weight) for members, weight in frame["members", "weight"].rows()]
    rows = frame["end0", "end1", "weight"].rows()
    return [
        (a.replace(KEY_SEPARATOR, ":"), b.replace(KEY_SEPARATOR, ":"), weight)
        for a, b, weight in rows
    ]


def column(contents, name):
    return contents.links.frame[name].to_list()


def attributes(contents):
    return contents.nodes.attributes.to_dict(as_series=False)


def ids(contents):
    return contents.nodes.ids.to_list()


def notes(contents):
    return " ".join(contents.notes)


def graphml(body, keys="", direction="undirected"):
    return f'<graphml>{keys}\n<graph edgedefault="{direction}">\n{body}\n</graph></graphml>'


def saved(save, *arguments, **keywords):
    stream = io.BytesIO()
    save(stream, *arguments, **keywords)
    return stream.getvalue()


def mat(compressed=True, **variables):
    return saved(scipy_io.savemat, variables, do_compression=compressed)


# A path 1 - 2 - 3 with the weights 2.5 and 1, and a lone node 4. Node 1 is called Zoë.
PATH = {
    "graphml": """<?xml version="1.0"?>
<!-- a comment -->
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="d0" for="edge" attr.name="Weight"/><key id="d1" for="node" attr.name="label"/>
<graph edgedefault="undirected">
<node id="1"><data key="d1">Zoë</data></node><node id="2"/><node id="3"/><node id="4"/>
<edge source="1" target="2"><data key="d0"> 2.5 </data></edge>
<edge source="2" target="3"/>
</graph></graphml>""",
    "gexf": """<g:gexf xmlns:g="http:///www.gexf.net/1.3"><g:graph><g:nodes>
<g:node id="1" label="Zoë"><viz:size value="3"/></g:node><g:node id="2"/><g:node id="3"/>
<g:node id="4"/></g:nodes><g:edges>
<g:edge source="1" target="2" weight="2.5"/><g:edge source="2" target="3"/>
</g:edges></g:graph></g:gexf>""",
    "gml": """# a comment
Creator "graph [ of somebody"
Graph
[ node [ id 1 label "Zoë" graphics [ x 1 ] ] node [ id 2 ] node [ ID 3 ] # another
node[id 4]
edge [ source 1 target 2 value 2.5 ] edge [ target 3 source 2 ] ]""",
    "pajek": """Some words
% a comment
*VERTICES 4
1 "Zoë" 0.1 0.2
*Arcs
*edges
1 2 2.5 c Red

2\t3 c Blue""",
    "mtx": """%%MatrixMarket MATRIX coordinate real symmetric
% by Zoë
4 4 2
1 2 2.5
% a comment
2 3 1e0""",
    "json": """{"nodes": [{"id": 1, "label": "Zoë"}, {"id": 2}, {"id": 3}, {"id": 4}],
"links": [{"source": 1, "target": 2, "value": 2.5},
{"source": 2.0, "target": "3"}]}""",
    "hif": """{"nodes": [{"node": 1, "attrs": {"label": "Zoë"}}, {"node": 2}, {"node": 3},
{"node": 4}], "edges": [{"edge": "a", "weight": 2.5}], "incidences": [{"edge": "a", "node": 1},
{"edge": "b", "node": 2}, {"edge": "a", "node": 2}, {"edge": "b", "node": 3}]}""",
    "hgr": "% by Zoë\n2 4 1\n2.5 1 2 \n% a comment\n1 2 3",
}
# The same path in the formats whose tests are in test_more_formats.py, by a file name.
OTHER_PATHS = {
    "path.dot": "graph path {\n1 [label=Zoë]\n1 -- 2 [weight=2.5];\n2 -- 3\n4\n}\n",
    "path.metis": "% by Zoë\n4 2 1\n2 2.5\n1 2.5 3 1\n2 1\n\n",
    "path.col": "c by Zoë\np edge 4 2\ne 1 2 2.5\ne 2 3\n",
    "path.dl": "DL n=4\nformat = edgelist1\ndata:\n1 2 2.5\n2,3\n",
    "path.gdf": "nodedef>name VARCHAR,label VARCHAR\n1,'Zoë, Z'\n2,\n3\n4\n"
    "edgedef>node1 VARCHAR,node2 VARCHAR,weight DOUBLE default 1\n1,2,2.5\n2, 3\n",
    "path.vna": '*Node data\nID label\n1 "Zoë Z"\n2\n3\n*Node properties\nID x\n1 0\n4 0\n'
    "*Tie data\nfrom to weight\n1 2 2.5\n2 3 1\n",
    "path.lgl": "# 1\n2 2.5\n# 2\n3\n# 3\n# 4\n",
    "path.gw": "LEDA.GRAPH\nstring\ndouble\n-2\n# nodes\n4\n|{Zoë}|\n|{}|\n|{}|\n|{}|\n2\n"
    "1 2 0 |{2.5}|\n2 3 0 |{}|\n",
    "path.cx": """[{"numberVerification": []}, {"nodes": [{"@id": 1, "n": "Zoë"}, {"@id": 2}]},
{"edges": [{"@id": 1, "s": 1, "t": 2, "i": "binds"}, {"@id": 2, "s": 2, "t": 3}]},
{"nodes": [{"@id": 3}, {"@id": 4}]}, {"nodeAttributes": [{"po": 1, "n": "tags", "v": ["x", "y"]}]},
{"edgeAttributes": [{"po": 1, "n": "weight", "v": 2.5}]}]""",
    "path.cx2": """[{"CXVersion": "2.0"}, {"attributeDeclarations": [{"nodes": {"name": {"a": "n"}},
"edges": {"weight": {"a": "w", "v": 2.5}, "interaction": {"a": "i"}}}]},
{"nodes": [{"id": 1, "v": {"n": "Zoë", "tags": ["x", "y"]}}, {"id": 2}, {"id": 3}, {"id": 4}]},
{"edges": [{"s": 1, "t": 2, "v": {"i": "binds"}}, {"s": 2, "t": 3, "v": {"w": 1}}]}]""",
    "path.xgmml": """<graph label="path" directed="0"><att name="name" value="path"/>
<node id="1"><att name="name" value="Zoë"/><graphics><att name="NODE_SIZE" value="3"/></graphics>
<att name="tags" type="list"><att value="x"/><att name="tags" value="y"/></att></node>
<node id="2"/><node id="3"/><node id="4"/>
<edge source="1" target="2"><att name="weight" value="2.5"/><att name="interaction" value="binds"/>
</edge><edge source="2" target="3"/></graph>""",
}
PATH_EDGES = [("1", "2", 2.5), ("2", "3", 1)]
PATH_MATRIX = np.array([[0, 2.5, 0, 0], [2.5, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]])


def read_path(form, data=None, **options):
    return read(data or PATH[form], "path.HGR" if form == "hgr" else "path.txt", **options)


_RDF = {
    "ttl": '@prefix w: <http://w/> .\nw:a w:p w:b, [ w:q "é"@fr, 4 ] ;\n a ( w:c ) .\n',
    "nq": '<http://w/a> <http://w/p> _:b <http://w/g> .\n_:b <http://w/p> "c" .\n',
    "jsonld": '{"@context": {"@vocab": "http://w/"}, "@id": "a", "p": [{"@id": "b"}, 4]}',
    "rdf": '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:w="http://w/">\n'
    '<w:T r:about="a"><w:p r:resource="b"/><w:q>c</w:q></w:T></r:RDF>',
}
SOUND = {form: text.encode() for form, text in (PATH | OTHER_PATHS | _RDF).items()} | {
    "mat": mat(False, A=sparse.csc_array(PATH_MATRIX), b={"c": np.array([*"abcd"], object)}),
    "packed mat": mat(A=PATH_MATRIX, group=np.eye(4, 2)),
    "dl": b"dl n=2 nm=2 labels embedded level labels: x y data:\n" + b"a b\na 0 1\nb 2 0\n" * 2,
    "obo": b"format-version: 1.2\n[Term]\nid: a\nis_a: b ! c\nrelationship: r d\n[Term]\nid: b\n",
    "ris": b"TY  - JOUR\nAU  - Ash\nAU  - Elm\nER  - \n",
    "tgf": b"1 a\n2 b\n#\n1 2 c\n",
    "npz": saved(sparse.save_npz, sparse.csr_array(PATH_MATRIX), compressed=False),
}
