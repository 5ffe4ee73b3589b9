"""The commands that query a run: `predict`, `score`, `neighbours` and `select`."""

from argparse import Namespace
from collections.abc import Callable, Generator
from dataclasses import asdict
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nodeloom.errors import SettingsError
from nodeloom.explore.editing import with_label
from nodeloom.explore.neighbours import Neighbourhoods
from nodeloom.explore.search import NameIndex
from nodeloom.explore.summary import Summary, summarise
from nodeloom.exporters.overwriting import check_output
from nodeloom.exporters.tables import check_table_path, write_table
from nodeloom.network.lookup import find_nodes
from nodeloom.network.network import Network
from nodeloom.network.subgraph import with_neighbours
from nodeloom.project.data import SUFFIX
from nodeloom.project.project import Project
from nodeloom.project.saving import save_project
from nodeloom.utils.arrays import Indices
from nodeloom.utils.atomic import as_export_error, check_writable
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import run_to_end
from nodeloom.utils.text import count, excerpt, first_few
from nodeloom_app.cli.arguments import read_options
from nodeloom_app.cli.console import (
    format_columns,
    print_columns,
    print_json,
    print_notes,
    show_progress,
)


def run_predict(args: Namespace) -> None:
    project = _open_for_query(args)
    predictor = project.embedding(args.run).predictor
    work = predictor.predict(args.nodes or None, args.relation, args.top, args.find, args.explain)
    found = show_progress("Predicting", work)
    links, notes = found.table, list(found.notes)
    report = {"run": project.index(args.run) + 1, **_write_answer(args, links, notes, found.write)}
    if args.json:
        print_json(report | ({} if args.all else {"predictions": links.to_dicts()}), notes)
    elif args.out:
        print(f"Wrote {count(len(links), predictor.noun)} to {args.out}.")
    elif len(links):
        _print_links(links)


def _print_links(links: pl.DataFrame) -> None:
    texts = links.select(pl.exclude("score", "rank", "why")).fill_null("")
    rows = zip(texts.rows(), links["score"], links["rank"], strict=True)
    body = [[*cells, f"{score:.3f}", str(rank)] for cells, score, rank in rows]
    lines = format_columns([[*texts.columns, "score", "rank"], *body], texts.width)
    if "why" in links:
        lines = [f"{line}  {why}" for line, why in zip(lines, ["why", *links["why"]], strict=True)]
    print("\n".join(lines))


def run_score(args: Namespace) -> None:
    project = Project.open(args.project)
    check_table_path(args.out, [args.project, args.candidates])
    # Only this command may replace a table of scores, unless the network was read from it.
    with as_export_error(args.out):
        check_output(args.out, project.network)
    predictor, options = project.embedding(args.run).predictor, read_options(args).to_dict()
    scored = show_progress("Scoring", predictor.score(args.candidates, args.relation, **options))
    notes = [*scored.notes, *show_progress(args.out.name, scored.write(args.out))]
    print_notes(notes)
    n_rows, n_scored = len(scored.scores), int(np.count_nonzero(~np.isnan(scored.scores)))
    if args.json:
        report = {"run": project.index(args.run) + 1, "rows": n_rows, "scored": n_scored}
        print_json(report | {"out": [str(args.out)]}, notes)
    else:
        print(f"Scored {n_scored:,} of {count(n_rows, 'row')}. Wrote {args.out}.")


def run_neighbours(args: Namespace) -> None:
    project = _open_for_query(args)
    network = project.network
    rows = find_nodes(network, args.nodes)
    neighbourhoods = Neighbourhoods(network, project.record(args.run), args.relation)
    asked = None if args.all else rows
    nearest = show_progress("Searching", neighbourhoods.nearest(asked, args.top))
    notes = neighbourhoods.notes(asked)
    if not (len(nearest) or notes):
        text = "Nothing is near: there is no other vector, or this one is 0."
        notes.append(Note("no-nearest-nodes", text))

    def write(path: Path, inputs: list[Path]) -> Generator[float, None, list[Note]]:
        return write_table(path, nearest.columns, nearest.get_columns(), inputs)

    report = {"run": project.index(args.run) + 1, **_write_answer(args, nearest, notes, write)}
    if args.json:
        if not args.all:
            linked = pl.concat(neighbourhoods.linked(row, args.top)[0] for row in rows)
            report |= {"neighbours": nearest.to_dicts(), "in_network": linked.to_dicts()}
        print_json(report, notes)
    elif args.out:
        print(f"Wrote {count(len(nearest), 'row')} to {args.out}.")
    else:
        for index, (name, row) in enumerate(zip(args.nodes, rows, strict=True)):
            linked, n_linked = neighbourhoods.linked(row, args.top)
            print("\n" * bool(index) + f"{name} has {count(n_linked, 'neighbour')} in the network.")
            nearest = run_to_end(neighbourhoods.nearest(np.array([row]), args.top))
            _print_side_by_side(nearest, linked)


def _open_for_query(args: Namespace) -> Project:
    """Check the nodes, `--all` and `--out` of `predict` or `neighbours`, and open the project."""
    if args.all == bool(args.nodes):
        raise SettingsError("Name one or more nodes, or else give --all.")
    if args.all and not args.out:
        raise SettingsError("--all writes a table. Add --out PATH.csv.")
    project = Project.open(args.project)
    if args.out:
        check_table_path(args.out, [args.project], project.network)
    return project


def _write_answer(
    args: Namespace,
    table: pl.DataFrame,
    notes: list[Note],
    write: Callable[[Path, list[Path]], Generator[float, None, list[Note]]],
) -> dict[str, object]:
    """Write any `--out`, extend and print `notes`, and return the table's JSON keys."""
    report: dict[str, object] = {"rows": len(table)}
    if args.out:
        notes += show_progress(args.out.name, write(args.out, [args.project]))
        report["out"] = [str(args.out)]
    print_notes(notes)
    return report


def _print_side_by_side(nearest: pl.DataFrame, linked: pl.DataFrame) -> None:
    left = [[_node_name(row), f"{row['cosine']:.3f}"] for row in nearest.to_dicts()]
    right = [[_node_name(row), _link_text(row)] for row in linked.to_dicts()]
    body = [[*one, *other] for one, other in zip_longest(left, right, fillvalue=["", ""])]
    if body:
        print_columns([["nearest", "cosine", "in the network", "weight"], *body], 4)


def _node_name(row: dict[str, Any]) -> str:
    return ":".join(row[key] for key in ("neighbour_type", "neighbour") if key in row)


def _link_text(row: dict[str, Any]) -> str:
    kinds = ", ".join(filter(None, [*row.get("relations", ()), row.get("direction")]))
    return f"{row['weight']:g}" + f" ({kinds})" * bool(kinds)


def run_select(args: Namespace) -> None:
    saves = bool(args.out and args.out.suffix.lower() == SUFFIX)
    if saves != (args.label is not None):
        raise SettingsError(f"--label and --out PATH{SUFFIX} go together. Give both, or neither.")
    if args.format and (saves or not args.out):
        raise SettingsError("--format is for vectors. Give an --out for them, or leave it out.")
    project = Project.open(args.project)
    if args.run is not None:
        # A wrong number is an error even where no vectors are needed.
        project.index(args.run)
    network, written, notes = project.network, [], []
    ranked = _selected_rows(network, args)
    rows = np.sort(ranked)
    summary = run_to_end(summarise(network, rows))
    if saves:
        project.network = with_label(network, rows, args.label)
        notes = show_progress(args.out.name, save_project(project, args.out))
        written = [str(args.out)]
    elif args.out:
        check_writable(args.out, [args.project])
        work = project.embedding(args.run).write(args.out, args.format, args.predictions, rows)
        export = show_progress(args.out.name, work)
        written, notes = list(map(str, export.paths)), export.notes
    print_notes(notes)
    names = network.nodes.names()[ranked].tolist()
    if args.json:
        print_json({"nodes": names, "summary": asdict(summary), "out": written}, notes)
        return
    print(f"{count(len(rows), 'node')}: {first_few(names, 10)}")
    _print_summary(summary, network.links.noun)
    if written:
        print(f"Wrote {', '.join(written)}.")


def _selected_rows(network: Network, args: Namespace) -> Indices:
    """Return the named nodes, then the matches with the best first, and then any neighbours."""
    parts = [find_nodes(network, args.nodes)]
    if args.search is not None:
        found = NameIndex(network).search(args.search)
        if not len(found.nodes):
            raise SettingsError(
                f"No node has {excerpt(args.search)} in its name. Try a part of it."
            )
        parts += [found.best, found.nodes]
    elif not args.nodes:
        raise SettingsError("Name one or more nodes, or give --search TEXT.")
    rows = np.concatenate(parts)
    rows = np.r_[rows, with_neighbours(network, rows)] if args.with_neighbours else rows
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


def _print_summary(summary: Summary, noun: str) -> None:
    print(f"Mean degree {summary.degree:.1f}, and {summary.degree_outside:.1f} for the others.")
    print(
        f"{summary.n_inside:,} of their {count(summary.n_touching, noun)} stay inside; "
        f"by chance {summary.by_chance:.0%} would."
    )
    if summary.traits:
        body = [[trait.title, *trait.figures] for trait in summary.traits]
        print_columns([["sets them apart", "here", "others"], *body], 1)
