"""`nodeloom info`."""

import json
from argparse import Namespace

from nodeloom.readers.files import read_files
from nodeloom_app.cli.reading import print_notes, read_options

_MOST_LISTED = 8


def run(args: Namespace) -> None:
    summary = read_files(args.files, args.labels, read_options(args)).summary()
    if args.json:
        print(json.dumps(summary))
        return
    notes = summary.pop("notes")
    for key, value in summary.items():
        if value != {}:
            print(f"{key.replace('_', ' '):14}{_readable(value)}")
    print_notes(notes)


def _readable(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int() | float():
            return f"{value:,.12g}"
        case dict():
            largest = sorted(value.items(), key=lambda item: -item[1])[:_MOST_LISTED]
            listed = ", ".join(f"{name} ({size:,})" for name, size in largest)
            return listed + (
                f" and {len(value) - len(largest):,} more" * (len(value) > len(largest))
            )
    return str(value)
