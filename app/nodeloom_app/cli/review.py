"""`nodeloom review`: the labels to give or check next, and recording the answers."""

from argparse import Namespace

from nodeloom.exporters.tables import check_table_path, write_table
from nodeloom.project.project import Project
from nodeloom.project.saving import save_project
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count
from nodeloom_app.cli.console import print_json, print_notes, show_progress


def run(args: Namespace) -> None:
    project, notes = Project.open(args.project), list[Note]()
    if args.out:
        check_table_path(args.out, [args.project], project.network)
    answers = [*args.label, *((node, None) for node in args.keep)]
    for node, name in answers:
        project.confirm_label(node, name)
    # Before saving, so that a bad --top or --run changes nothing.
    questions = project.review_labels(args.top, args.run)
    if answers:
        notes += show_progress(args.project.name, save_project(project, args.project))
    if args.out:
        work = write_table(args.out, questions.columns, questions.get_columns(), [args.project])
        notes += show_progress(args.out.name, work)
    print_notes(notes)
    if args.json:
        print_json({"run": project.index(args.run) + 1, "questions": questions.to_dicts()}, notes)
    elif args.out:
        print(f"Wrote {count(len(questions), 'question')} to {args.out}.")
    elif questions.is_empty():
        print("Every node that can have a label has one, and none looks wrong.")
    else:
        print("\n".join(map(_line, questions.to_dicts())))


def _line(row: dict[str, object]) -> str:
    node = ":".join(str(row[key]) for key in ("type", "id") if key in row)
    name = f" ({row['name']})" if row.get("name", row["id"]) != row["id"] else ""
    state = f"is labelled {row['given']}" if row["given"] else "has no label"
    chance = f" ({row['confidence']:.0%})" if row["confidence"] else ""
    guess = f", and looks like {row['suggested']}{chance}" if row["suggested"] else ""
    why = f": {row['why']}" if row["why"] else "."
    return " ".join(f"{node}{name} {state}{guess}{why}".split())
