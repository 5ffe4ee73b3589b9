"""The `nodeloom` command: its arguments, and turning errors into messages and exit statuses."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path

from nodeloom.errors import NodeloomError, SettingsError
from nodeloom.exporters.formats import FORMATS
from nodeloom.readers.options import EDGE_ROLES

_COMMANDS = {
    "info": "say what is in a network's files",
    "models": "list the models and their settings",
    "train": "train a model, and export its vectors or save a project",
    "export": "export the vectors of a saved run",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, or open the window if none is named."""
    # polars keeps freed memory for over a second, which adds a quarter to a large file's peak.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:10,muzzy_decay_ms:0")
    words = list(sys.argv[1:] if argv is None else argv)
    command = words.pop(0) if words and words[0] in _COMMANDS else "window"
    parser = _parser(command)
    args = parser.parse_intermixed_args(words)
    mistyped = command == "window" and args.files and not args.files[0].exists()
    if mistyped and (close := get_close_matches(words[0], _COMMANDS, 1)):
        parser.error(f"there is no command or file {words[0]}. Did you mean {close[0]}?")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # Each command imports only what it needs, so that --help and info answer at once.
        import_module(f"nodeloom_app.cli.{command}").run(args)
    except NodeloomError as error:
        print(f"nodeloom: {error}", file=sys.stderr)
        return 2 if isinstance(error, SettingsError) else 1
    except KeyboardInterrupt:
        print("nodeloom: interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        return 1
    return 0


def _parser(command: str) -> argparse.ArgumentParser:
    if command == "window":
        listing = "\n".join(f"  {name:8}{summary}" for name, summary in _COMMANDS.items())
        parser = argparse.ArgumentParser(
            prog="nodeloom",
            usage="%(prog)s [FILE ...] [options]\n       %(prog)s COMMAND ...",
            description="Train node embeddings for a network. Without a command, opens the window."
            f"\n\ncommands (each has its own --help):\n{listing}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        parser.add_argument("--version", action="store_true", help="print the version")
    else:
        parser = argparse.ArgumentParser(f"nodeloom {command}", description=_COMMANDS[command])
        parser.add_argument("--json", action="store_true", help="print one JSON object")
    if command == "train":
        _add_training(parser)
    if command == "export":
        parser.add_argument("project", metavar="PROJECT", type=Path, help="a .nodeloom file")
    if command in ("train", "export"):
        _add_writing(parser)
    if command not in ("models", "export"):
        _add_reading(parser, "*" if command == "window" else "+")
    return parser


def _add_reading(parser: argparse.ArgumentParser, n_files: str) -> None:
    parser.add_argument(
        "files",
        metavar="FILE",
        nargs=n_files,
        type=Path,
        help="files, folders, archives or a project",
    )
    add = parser.add_argument_group(
        "reading (a COLUMN is a header, or a number from 1)"
    ).add_argument
    add("--labels", metavar="FILE", type=Path, help="a table of node ids and their classes")
    add(
        "--as",
        dest="kind",
        choices=("plain", "typed", "hyper"),
        help="typed and hyper make each id column a node type",
    )
    add("--directed", action="store_true", default=None, help="edges run from source to target")
    add("--undirected", action="store_false", dest="directed", help="edges run both ways")
    add("--unweighted", action="store_false", dest="weighted", help="read no weights")
    add("--header", action=argparse.BooleanOptionalAction, help="the first row names the columns")
    add("--least-weight", metavar="X", type=float, help="leave out the rows that weigh less")
    add(
        "--layout",
        choices=("edges", "neighbours", "members", "matrix"),
        help="a row is an edge, a node and its neighbours, a hyperedge, or a row of a matrix",
    )
    add("--sheet", metavar="NAME", help="read only this sheet of a workbook")
    for role in (role.replace("_", "-") for role in EDGE_ROLES):
        add(f"--{role}-column", metavar="COLUMN", help=f"the column of each edge's {role}")
    add("--label-column", metavar="COLUMN", help="the column or attribute of each node's class")
    add(
        "--skip-column",
        metavar="COLUMN",
        dest="skip_columns",
        action="append",
        default=[],
        help="a column to leave out; may repeat",
    )


def _add_writing(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("writing").add_argument
    suffixes = ", ".join(dict.fromkeys(each.suffixes[0] for each in FORMATS.values()))
    add(
        "--out",
        metavar="PATH",
        type=Path,
        action="append",
        required=True,
        help=f"{suffixes}, or .nodeloom for a project; may repeat",
    )
    add("--format", choices=FORMATS, help="where the extension does not say")
    add("--run", metavar="N", type=int, help="which run of a project, from 1 (default: the last)")


def _add_training(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("training").add_argument
    add("--model", metavar="NAME", help="see `nodeloom models` (default: line)")
    add("--resume", action="store_true", help="finish a project's run, or train it as long again")
    add("--dim", metavar="N", help="length of each exported vector (default: 128)")
    add("--seed", metavar="N", help="seed of all random choices (default: 0)")
    add("--threads", metavar="N", help="CPU threads (default: auto)")
    add("--device", metavar="NAME", help="auto, cpu, cuda or mps (default: auto)")
    add("--set", metavar="KEY=VALUE", action="append", default=[], help="any setting; may repeat")
