"""Every row of the shared manifests, through the command line."""

import csv
import json

import pytest

from networks import SHARED
from nodeloom_app.cli.main import main


def rows_of(folder):
    if not SHARED.is_dir():
        return [
            pytest.param({}, marks=pytest.mark.skip("the public data in ../shared is not here"))
        ]
    with (SHARED / folder / "MANIFEST.tsv").open(encoding="utf-8") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE))
    for row in rows:
        files = [str(SHARED / folder / name) for name in row["files"].split()]
        row["arguments"] = files + row.get("flags", "").split()
    return [pytest.param(row, id=row["files"]) for row in rows]


def info(row, capsys):
    """Check what all rows state, and return the summary unless the row is to be refused."""
    status = main(["info", *row["arguments"], "--json"])
    printed = capsys.readouterr()
    assert status == (row["kind"] == "refuse"), printed.err
    if status:
        assert row.get("says", "") in printed.err
        return None
    found = json.loads(printed.out)
    assert [str(found[key]) for key in ("kind", "nodes", "edges")] == [
        row[key] for key in ("kind", "nodes", "edges")
    ]
    return found


@pytest.mark.parametrize("row", rows_of("samples"))
def test_public_samples(row, capsys):
    if found := info(row, capsys):
        for key in ("directed", "weighted"):
            assert found[key] == (row[key] == "yes")


@pytest.mark.parametrize("row", rows_of("awkward"))
def test_awkward_files_open_train_and_export_their_ids(row, capsys, tmp_path):
    if found := info(row, capsys):
        assert row["total_weight"] in ("", f"{found['total_weight']:g}")
        assert main(["train", *row["arguments"], "--out", str(tmp_path / "v.csv")]) == 0
        with (tmp_path / "v.csv").open(encoding="utf-8-sig", newline="") as table:
            ids = [line["id"] for line in csv.DictReader(table)]
        assert (set(ids), len(ids)) == (set(row["ids"].split("|")), found["nodes"])


@pytest.mark.parametrize("row", rows_of("dialects"))
def test_other_tools_layouts_open_rightly_or_ask(row, capsys):
    if row["may_ask"] and main(["info", *row["arguments"]]) == 1:
        return
    capsys.readouterr()
    found = info(row, capsys)
    assert row["total_weight"] in ("", f"{found['total_weight']:g}")
    assert row["labels"] in ("", str(len(found["labels"])))
