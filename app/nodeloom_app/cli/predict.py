"""`nodeloom predict`."""

import json
from argparse import Namespace

import polars as pl

from nodeloom.errors import SettingsError
from nodeloom.exporters.rows import check_table_path, write_table
from nodeloom.linking.tables import predicting
from nodeloom.project.project import Project
from nodeloom.wording import count
from nodeloom_app.cli.bar import with_bar
from nodeloom_app.cli.columns import print_columns
from nodeloom_app.cli.reading import print_notes


def check_question(args: Namespace) -> None:
    """Check the nodes, --all and --out of a question about a project."""
    if args.all == bool(args.nodes):
        raise SettingsError("Name one or more nodes, or else give --all.")
    if args.all and not args.out:
        raise SettingsError("--all writes a table. Add --out PATH.csv.")
    if args.out:
        check_table_path(args.out, [args.project])


def run(args: Namespace) -> None:
    check_question(args)
    project = Project.open(args.project)
    work = predicting(project.linker(args.run), args.nodes or None, args.relation, args.top)
    links = with_bar("Predicting", work)
    is_hyper = project.network.kind == "hyper"
    missing = f"No {'hyperedge' if is_hyper else 'link'} is missing: every possible one is there."
    notes = [] if len(links) else [missing]
    report: dict[str, object] = {"run": project.index(args.run) + 1, "rows": len(links)}
    if args.out:
        writing = write_table(args.out, links.columns, links.get_columns(), [args.project])
        notes += with_bar(args.out.name, writing)
        report["out"] = [str(args.out)]
    print_notes(notes)
    if args.json:
        report |= {} if args.all else {"predictions": links.to_dicts()}
        print(json.dumps(report | {"notes": notes}))
    elif args.out:
        noun = "proposal" if is_hyper else "link"
        print(f"Wrote {count(len(links), noun)} to {args.out}.")
    else:
        texts = links.select(pl.exclude("score", "rank")).fill_null("")
        rows = zip(texts.rows(), links["score"], links["rank"], strict=True)
        body = [[*cells, f"{score:.3f}", str(rank)] for cells, score, rank in rows]
        print_columns([[*texts.columns, "score", "rank"], *body], texts.width)
