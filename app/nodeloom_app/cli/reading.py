"""What the commands that read a network share."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import fields

from nodeloom.readers.options import ReadOptions


def read_options(args: Namespace) -> ReadOptions:
    names = {field.name for field in fields(ReadOptions)}
    return ReadOptions(**{name: each for name, each in vars(args).items() if name in names})


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
