"""The commands `measure`, `paths` and `analogy`."""

from argparse import Namespace

import numpy as np

from nodeloom.columns.catalogue import find_column
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.errors import SettingsError
from nodeloom.explore.explorer import Explorer
from nodeloom.explore.measuring import columns_of, needs_run, table_keys
from nodeloom.exporters.tables import ALL_SUFFIXES, check_table_path
from nodeloom.network.attributes import display_attributes
from nodeloom.project.project import Project
from nodeloom.project.sources import load_files
from nodeloom.utils.arrays import Indices
from nodeloom.utils.progress import run_to_end
from nodeloom.utils.text import count
from nodeloom_app.cli.arguments import read_options
from nodeloom_app.cli.console import print_columns, print_json, print_notes, show_progress

_N_PRINTED = 10


def run_measure(args: Namespace) -> None:
    project = _open(args)
    network = project.network
    if args.run is not None:
        project.index(args.run)
    if args.out:
        check_table_path(args.out, [*network.files, *args.files], network, ALL_SUFFIXES)
    keys = table_keys(network, args.columns or None)
    by = args.sort and find_column(network, args.sort)
    keys += [by] * bool(by and by not in keys)
    if not args.out:
        # A reader wants the leaders, by name.
        by = by or keys[-1 if args.columns else keys.index("degree")]
        names = table_keys(
            network, [f"attribute:{a}" for a in display_attributes(network.nodes)[:1]]
        )
        keys = list(dict.fromkeys([*names, *keys]))
    source = project.embedding(args.run) if needs_run(keys) and project.runs else network
    columns = show_progress("Preparing", columns_of(source, keys))
    show_progress("Measuring", columns.compute_all(keys))
    rows = _rows(columns, by, args.top or (None if args.out else _N_PRINTED))
    table = run_to_end(columns.table(keys, rows))
    notes = [*network.notes, *table.notes]
    if args.out:
        notes += show_progress(args.out.name, table.write(args.out, args.files))
    print_notes(notes)
    report = {"rows": len(rows), "columns": list(table.columns)}
    if args.json:
        listed = {"out": [str(args.out)]} if args.out else {"nodes": table.table.to_dicts()}
        print_json(report | listed, notes)
    elif args.out:
        print(f"Wrote {count(len(keys), 'column')} of {count(len(rows), 'node')} to {args.out}.")
    else:
        shown = list(run_to_end(columns.compute_all(keys)).values())
        body = [[" ".join(column.text(row).split()) for column in shown] for row in rows]
        n_texts = next((at for at, column in enumerate(shown) if column.holds_numbers), len(shown))
        print_columns([list(table.columns), *body], n_texts)


def _rows(columns: NodeColumns, by: str | None, top: int | None) -> Indices:
    """Return the first `top` nodes: by falling numbers, by rising texts, or as they were read."""
    if not by:
        return np.arange(columns.network.n_nodes, dtype=np.int32)[:top]
    column = run_to_end(columns.compute(by))
    return column.order(descending=column.numbers is not None)[:top]


def run_paths(args: Namespace) -> None:
    network = _open(args).network
    found = Explorer(network).shortest_paths(args.start, args.end, args.top, not args.fewest_steps)
    paths, notes = [path.ids for path in found.paths], [*network.notes, *found.notes]
    print_notes(notes)
    if args.json:
        # JSON has no infinity.
        figures = {"count": found.n_paths, "length": found.length}
        finite = {key: value if np.isfinite(value) else None for key, value in figures.items()}
        print_json(finite | {"weighted": found.is_weighted, "paths": paths}, notes)
        return
    print(f"From {args.start} to {args.end}: {found.summary}.")
    for path in paths:
        print(" > ".join(path))


def run_analogy(args: Namespace) -> None:
    project = Project.open(args.project)
    answers = Explorer(project.embedding(args.run)).analogy(args.a, args.b, args.c, args.top)
    if args.json:
        listed = [{"node": name, "cosine": cosine} for name, cosine in answers.items()]
        print_json({"run": project.index(args.run) + 1, "answers": listed}, [])
        return
    print(f"{args.a} is to {args.b} as {args.c} is to:")
    print_columns([["node", "cosine"], *([name, f"{x:.3f}"] for name, x in answers.items())], 1)


def _open(args: Namespace) -> Project:
    if args.top is not None and args.top < 1:
        raise SettingsError(f"--top is {args.top}. Ask for at least 1.")
    return Project.of(load_files(args.files, args.labels, read_options(args)))
