"""Exporting the relations' vectors."""

from dataclasses import replace

import numpy as np
import pytest

import nodeloom
from exported import out, round_trip
from networks import planted
from nodeloom.errors import ExportError
from nodeloom.exporters.formats import FORMATS
from nodeloom.readers.own_outputs import output_kind
from prepared import typed

TYPED = typed(planted(12, 60, n_groups=3))
UNTYPED = replace(TYPED, nodes=replace(TYPED.nodes, types=None))
WITHOUT_MAPS = [name for name, format in FORMATS.built_in.items() if not format.needs_map]


def trained(model, network=TYPED, **settings):
    return nodeloom.embed(network, model, **{"dim": 4, "epochs": 2, "device": "cpu"} | settings)


@pytest.mark.parametrize(
    ("model", "names"),
    [
        ("complex", ["relations"]),
        ("transe", ["translations"]),
        ("transh", ["translations", "normals"]),
        ("transr", ["translations", "matrices"]),
        ("pme", ["matrices"]),
        ("eoe", ["matrices"]),
        ("heer", ["weights"]),
    ],
)
def test_a_relations_row_is_its_parameters_in_order(model, names):
    embedding = trained(model)
    relations = embedding.relation_vectors()
    assert relations.ids == ["r0", "r1", "r2"]
    expected = np.concatenate([embedding.parameters[name][1].ravel() for name in names])
    np.testing.assert_array_equal(relations["r1"], expected)


def test_rotations_are_exported_with_modulus_one():
    embedding = trained("rotate")
    stored = embedding.parameters["relations"][:, 0].view(np.complex64)
    found = embedding.relation_vectors().vectors.view(np.complex64)
    np.testing.assert_allclose(found, np.exp(1j * np.angle(stored)), atol=1e-6)


@pytest.mark.parametrize("format", WITHOUT_MAPS)
def test_relations_read_back_from_every_format(format, tmp_path):
    columns = round_trip(trained("complex").relation_vectors(), tmp_path, format)
    assert columns["id"] == ["r0", "r1", "r2"]


@pytest.mark.parametrize(
    ("model", "dim", "format"),
    [
        *((model, 4, format) for model in ("complex", "pme") for format in WITHOUT_MAPS),
        # A row of these matrices is longer than the part of a file that is looked at.
        pytest.param("pme", 128, "csv", marks=pytest.mark.slow),
        *(("pme", 160, format) for format in ("word2vec", "word2vec-binary", "projector")),
    ],
)
def test_an_export_is_recognised_as_vectors_and_not_as_edges(model, dim, format, tmp_path):
    path = out(tmp_path, format)
    trained(model, UNTYPED, dim=dim).relation_vectors().export(path, format)
    assert output_kind(path) == "vectors"


def test_a_relation_without_orientation_is_exported_in_its_symmetric_form():
    vectors = trained("complex", UNTYPED).relation_vectors().vectors
    assert vectors[:, ::2].all() and not vectors[:, 1::2].any()


def test_the_networks_own_file_and_a_users_table_are_not_replaced(write):
    edges = write("head,relation,tail\na,likes,b\nb,knows,c\n", "edges.csv")
    mine = write("relation,meaning\nlikes,is fond of\n", "mine.csv")
    relations = trained("complex", edges).relation_vectors()
    for path in (edges, mine):
        before = path.read_bytes()
        with pytest.raises(ExportError):
            relations.export(path)
        assert path.read_bytes() == before


def test_a_run_without_relation_parameters_says_so():
    with pytest.raises(ExportError, match="complex, rotate"):
        nodeloom.embed(TYPED, "mfdw", dim=4).relation_vectors()
    for model, settings in (("pme", {"projection": "none"}), ("transe", {}), ("rotate", {})):
        with pytest.raises(ExportError, match="learnt nothing"):
            trained(model, UNTYPED, **settings).relation_vectors()
