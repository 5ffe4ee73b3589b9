"""The commands and their arguments. Nothing heavy is imported, so that `--help` answers at once."""

import argparse
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from nodeloom.errors import SettingsError
from nodeloom.exporters.formats import FORMATS, SUFFIXES
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.recipe import EDGE_ROLES, PAIR_ROLES
from nodeloom.utils.text import excerpt

COMMANDS = {
    "info": "say what is in a network's files",
    "models": "list the models and their settings",
    "train": "train a model, and export its vectors or save a project",
    "evaluate": "measure how well models predict hidden labels or links",
    "predict": "list the likeliest missing links of some nodes, or members of a hyperedge",
    "neighbours": "list a node's nearest vectors beside its neighbours in the network",
    "select": "find nodes by name, say what sets them apart, and export or label them",
    "review": "list the nodes whose label would teach most, and labels that look wrong",
    "measure": "give each node's degree, PageRank, betweenness and other measures",
    "filter": "keep the nodes and edges that meet some conditions, and write that subgraph",
    "paths": "list the shortest paths between two nodes",
    "analogy": "answer: A is to B as C is to what?",
    "score": "add a score to each row of a table of candidate links or hyperedges",
    "map": "write a saved run's map as a picture, or its positions as a table",
    "runs": "list a project's runs with their scores; rename, delete or compare them",
    "import": "make a run of vectors from elsewhere, with or without a network",
    "export": "export the vectors of a saved run",
    "add": "give new nodes vectors in a saved run, whose own stay as they are",
    "doctor": "check the installation: versions, devices, system libraries and caches",
}
# These take a run of a project, and read no network.
_ON_PROJECTS = (
    *("runs", "export", "map", "predict", "neighbours"),
    *("select", "review", "score", "analogy"),
)
_PATH_METAVARS = "PATH", "FILE", "FOLDER", "PROJECT", "VECTORS", "CANDIDATES"
_PAIRS = {"ENTRY": ("FILE", "KEY=VALUE"), "ANSWER": ("NODE", "CLASS")}
_REPEATED: dict[str, Any] = {"action": "append", "default": []}
_OFF: dict[str, Any] = {"action": "store_false"}
_COLUMNS = "(a COLUMN is a header, or a number from 1)"


class _Adder:
    """Adds arguments to a parser, or to a new group of it that has a `title`."""

    def __init__(self, parser: argparse._ActionsContainer, title: str = "") -> None:
        self._group = parser.add_argument_group(title) if title else parser

    def __call__(self, usage: str, help: str, *aliases: str, **options: Any) -> None:
        """`usage` is "--switch", "--option METAVAR", "--option a|b" or "positional METAVAR"."""
        name, _, value = usage.partition(" ")
        if not value:
            options.setdefault("action", "store_true")
        elif "|" in value:
            options["choices"] = value.split("|")
        else:
            options["metavar"] = _PAIRS.get(value, value)
        if value in _PATH_METAVARS:
            options["type"] = Path
        self._group.add_argument(name, *aliases, help=help, **options)


def parser_for(command: str) -> ArgumentParser:
    """Return the parser of one of the `COMMANDS`, or of "window"."""
    if command == "window":
        return _window_parser()
    parser = ArgumentParser(f"nodeloom {command}", description=COMMANDS[command])
    add = _Adder(parser)
    add("--json", "print one JSON object")
    if command in (*_ON_PROJECTS, "add"):
        add("project PROJECT", "a .nodeloom file")
    if command not in ("info", "models", "doctor", "paths"):
        add("--run N", "which run of a project, from 1 (default: the last)", type=int)
    match command:
        case "train" | "add":
            _add_training(parser, command)
        case "evaluate":
            _add_training(parser, command)
            _add_evaluation(parser)
        case "import":
            formats = "word2vec text or binary, npz, npy, CSV, Parquet, a Projector pair"
            add("vectors VECTORS", f"{formats}, or a project")
        case "info":
            add("--save-recipe PATH", "write how the files were read, as TOML for --recipe")
            add("--force", "let --save-recipe replace a file that is no recipe")
        case "export":
            add("--space RELATION", "the vectors as this relation sees them")
            add("--relations", "the relations' vectors, in place of the nodes'")
        case "predict":
            _add_query(
                add,
                nodes="an id, or TYPE:ID; in a hypergraph, the members so far",
                top="links for each node and relation, or members of each type",
                relation="only this one (default: each of the node's type)",
            )
            add(
                "--find tails|heads|relations",
                "heads ranks the sources of links to the nodes; relations ranks those between two "
                "nodes (default: tails)",
                default="tails",
            )
            add("--explain", "add the shared neighbours, paths or hyperedges that weigh most")
        case "neighbours":
            _add_query(
                add,
                nodes="an id, or TYPE:ID",
                top="nearest nodes for each",
                relation="only its edges and node types, in its own space if the model has one",
            )
        case "select":
            add("nodes NODE", "an id, or TYPE:ID", nargs="*")
            add("--search TEXT", "also each node with this in its id or name")
            add("--with-neighbours", "also their neighbours in the network")
            add("--label NAME", "give them this label; needs --out PATH.nodeloom")
            add("--out PATH", "their vectors, or with --label the project")
            _add_export_choices(add)
        case "review":
            add("--top N", "questions of each kind (default: 10)", type=int, default=10)
            add("--out PATH", "the questions, as a .csv or .tsv file")
            saved = "and save the project; may repeat"
            add("--label ANSWER", f"first give a node this class, {saved}", nargs=2, **_REPEATED)
            add("--keep NODE", f"first confirm this node's label, {saved}", **_REPEATED)
        case "measure":
            _add_measuring(add)
        case "filter":
            kinds = ".nodeloom for a project, or .csv, .tsv or .parquet for an edge list"
            add("--out PATH", f"{kinds}; may repeat (default: only count)", **_REPEATED)
            add("--force", "let --out replace a project's work, or any other file")
            _add_filtering(parser)
        case "paths":
            add("--from NODE", "an id, or TYPE:ID", dest="start", required=True)
            add("--to NODE", "an id, or TYPE:ID", dest="end", required=True)
            add("--top N", "paths to list (default: 10)", type=int, default=10)
            add("--fewest-steps", "ignore weights (default: a link's length is 1 / its weight)")
        case "analogy":
            for name in "abc":
                add(f"{name} {name.upper()}", "an id, or TYPE:ID")
            add("--top N", "answers to list (default: 10)", type=int, default=10)
        case "score":
            add("candidates CANDIDATES", "laid out like the training table")
            add("--out PATH", "a .csv or .tsv file", required=True)
            add("--relation NAME", "that of every row, where the table names none")
            _add_table_choices(_Adder(parser, f"where the layout differs {_COLUMNS}"), PAIR_ROLES)
        case "map":
            _add_mapping(parser)
        case "runs":
            edit = _Adder(parser.add_mutually_exclusive_group())
            edit("--rename NAME", "give the run this name, and save the project")
            edit("--delete", "delete the run, and save the project")
            edit("--compare N", "how far two runs agree on each node's nearest", nargs=2, type=int)
            edit("--movers", "the nodes that moved most over the periods of --run, or the latest")
    if command in ("train", "import", "export", "add"):
        _add_writing(parser)
    if command == "train":
        add("--relations-out PATH", "also export the relations' vectors")
        _add_filtering(parser)
        _add_periods(parser)
    if command in {"measure", "train", "import", "add", *_ON_PROJECTS} - {"runs", "analogy"}:
        add("--force", "let --out replace a project's work, or a file that is no earlier output")
    if command not in (*_ON_PROJECTS, "models", "doctor"):
        _add_reading(parser, "*" if command == "import" else "+")
    return parser


def _window_parser() -> ArgumentParser:
    listing = "\n".join(f"  {name:12}{summary}" for name, summary in COMMANDS.items())
    parser = ArgumentParser(
        prog="nodeloom",
        usage="%(prog)s [FILE ...] [options]\n       %(prog)s COMMAND ...",
        description="Train node embeddings for a network. Without a command, opens the window."
        f"\n\ncommands (each has its own --help):\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    _Adder(parser)("--version", "print the version")
    _add_reading(parser, "*")
    return parser


def _add_reading(parser: ArgumentParser, n_files: str) -> None:
    _Adder(parser)("files FILE", "files, folders, archives or a project", nargs=n_files)
    add = _Adder(parser, f"reading {_COLUMNS}")
    add("--labels FILE", "a table of node ids and their classes")
    add("--as plain|typed|hyper", "typed and hyper make each id column a node type", dest="kind")
    add("--directed", "edges run from source to target", default=None)
    add("--undirected", "edges run both ways", dest="directed", **_OFF)
    add("--unweighted", "read no weights", dest="weighted", **_OFF)
    add("--least-weight X", "leave out the rows that weigh less", type=float)
    add(
        "--layout edges|neighbours|members|matrix",
        "a row is an edge, a node and its neighbours, a hyperedge, or a row of a matrix",
    )
    _add_table_choices(add, EDGE_ROLES)
    add("--group-column COLUMN", "rows with the same value here form one hyperedge")
    for role, text in (
        ("member", "a column of a hyperedge's members, or of lists of them"),
        ("keep", "a column to keep as an attribute of the edges"),
    ):
        add(f"--{role}-column COLUMN", f"{text}; may repeat", dest=f"{role}_columns", **_REPEATED)
    add("--label-column COLUMN", "the column or attribute of each node's class")
    add("--recipe FILE", "a TOML file that says how to read each table; flags override it")
    add(
        "--table ENTRY",
        "one entry of a file's recipe, such as `users.txt role=nodes`; may repeat",
        nargs=2,
        dest="table_entries",
        **_REPEATED,
    )


def _add_table_choices(add: _Adder, roles: Sequence[str]) -> None:
    add("--header", "the first row names the columns", action=argparse.BooleanOptionalAction)
    add("--sheet NAME", "read only this sheet of a workbook")
    for role in (role.replace("_", "-") for role in roles):
        add(f"--{role}-column COLUMN", f"the column of each edge's {role}")
    add(
        "--skip-column COLUMN",
        "a column to leave out; may repeat",
        dest="skip_columns",
        **_REPEATED,
    )


def _add_writing(parser: ArgumentParser) -> None:
    add, kinds = _Adder(parser, "writing"), f"{SUFFIXES}, or .nodeloom for a project"
    add("--out PATH", f"{kinds}; may repeat", required=True, **_REPEATED)
    _add_export_choices(add)


def _add_export_choices(add: _Adder) -> None:
    names = f"{', '.join(FORMATS.built_in)}, or a plugin's"
    add("--format NAME", f"where the extension does not say: {names}", type=_format_name)
    add("--no-predictions", "predict no missing labels", dest="predictions", **_OFF)


def _format_name(name: str) -> str:
    # With `choices`, `--help` would load every plugin.
    if name not in FORMATS:
        message = f"{excerpt(name)} is no format. Choose from {', '.join(FORMATS)}."
        raise argparse.ArgumentTypeError(message)
    return name


def _add_training(parser: ArgumentParser, command: str) -> None:
    add = _Adder(parser, "training")
    if command == "train":
        add("--model NAME", "see `nodeloom models`; auto searches for the best (default: line)")
        add("--task classify|links", "what auto is to be best at (default: classify, given labels)")
        add(
            "--init VECTORS",
            "start from the vectors of a file, or of a project's --run; they set --dim",
        )
        add(
            "--resume",
            "go on from this command's checkpoint; or finish a project's run, or train it as long "
            "again",
        )
        add("--progress FOLDER", "leave the loss and a map here, for `nodeloom FOLDER` to follow")
    if command == "evaluate":
        add("--model NAME", "or auto; may repeat (default: line, or a project's run)", **_REPEATED)
    if command != "add":
        add("--budget SECONDS", "for auto's search and training (default: 60 to 600, by size)")
        add("--dim N", "length of each exported vector (default: 128)")
        add("--seed N", "seed of all random choices (default: 0)")
        add("--set KEY=VALUE", "any setting; may repeat", **_REPEATED)
    add("--threads N", "CPU threads (default: auto)")
    add("--device NAME", "auto, cpu, cuda or mps (default: auto)")


def _add_evaluation(parser: ArgumentParser) -> None:
    add = _Adder(parser, "evaluation")
    add(
        "--task classify|links|reconstruct",
        "node classification (the default), link prediction, or finding the trained links",
        default="classify",
    )
    add("--test FILE", "the nodes to test on, with or without labels; or the edges or hyperedges")
    add = _Adder(parser, "with --task classify")
    add("--shares LIST", "of labels known, in %% (default: 10,50,90)", **_REPEATED)
    add("--repeats N", "random splits at each share (default: 5)")
    add("--per-class N", "know N labels of each class, in place of --shares")
    add = _Adder(parser, "with --task links")
    add("--test-share X", "of edges held out, in %% (default: 20)")
    add(
        "--split random|time",
        "hold out random edges or the latest (default: time with --time-column)",
    )
    add(
        "--protocol sampled|filtered",
        "rank among a sample of nodes (the default), or among all, as published figures do",
    )
    add("--filter FILE", "more true links, such as a validation set; may repeat", **_REPEATED)


def _add_query(add: _Adder, nodes: str, top: str, relation: str) -> None:
    """Add the arguments of a query about some nodes. The strings are their help texts."""
    add("nodes NODE", nodes, nargs="*")
    add("--all", "every node; needs --out")
    add("--top N", f"{top} (default: 10)", type=int, default=10)
    add("--relation NAME", relation)
    add("--out PATH", "a .csv or .tsv file")


def _add_periods(parser: ArgumentParser) -> None:
    add = _Adder(parser, "through time")
    add(
        "--periods HOW",
        "a run for each period: auto, their number, hour, day, week, month, quarter, year, decade, "
        "each (time), or the times to cut at, with commas. A file of vectors is numbered for each",
    )
    add("--movers-out PATH", "the nodes that moved most, as .csv or .tsv")


def _add_filtering(parser: ArgumentParser) -> None:
    add = _Adder(parser, "filtering (all conditions must hold)")
    add("--where SQL", 'on the nodes\' columns, such as "core >= 3 AND age < 30"', **_REPEATED)
    add("--edges-where SQL", "on the edges' weight, relation, time or ends", **_REPEATED)
    add("--around NODE", "only what is near this node; may repeat", **_REPEATED)
    add("--steps N", "how near (default: 1)", type=int)
    add("--largest-component", "of what remains, only the largest connected part")
    add("--keep-isolated", "keep the nodes that --edges-where leaves without an edge")
    add("--saved-filter", "also the filter that the window saved in the project")


def _add_measuring(add: _Adder) -> None:
    add("--out PATH", ".csv, .tsv, .xlsx or .parquet (default: print the first nodes)")
    add(
        "--column NAME",
        "in place of the usual measures: any measure or attribute, or of a project's run bridging, "
        "misfit, cluster, predicted_label or confidence; may repeat",
        dest="columns",
        **_REPEATED,
    )
    add("--sort NAME", "order the nodes by this column, the highest numbers first")
    add("--top N", "only the first N nodes (default: all in a file, and 10 printed)", type=int)


def _add_mapping(parser: ArgumentParser) -> None:
    add = _Adder(parser)
    add(
        "--out PATH",
        ".png, .svg or .pdf for a picture, or .csv for each node's position; may repeat",
        **_REPEATED,
    )
    add(
        "--curves PATH",
        "the loss curves of --run, or else of all runs, as .csv, .png or .svg; may repeat",
        **_REPEATED,
    )
    add("--space RELATION", "map the vectors as this relation sees them")
    add = _Adder(parser, "projection (default: the saved map, or else UMAP)")
    add("--method NAME", "umap or pca")
    add("--seed N", "UMAP's seed (default: 0)")
    umap, pca = "neighbours, min_dist, metric, landmarks or epochs", "x_component or y_component"
    add("--set KEY=VALUE", f"{umap} of UMAP; {pca} of PCA; may repeat", **_REPEATED)
    facts = "label, type, cluster, prediction, confidence, trust, none, a measure or an attribute"
    add = _Adder(parser, f"pictures (a FACT is {facts})")
    add("--colour FACT", "default: label, or type, or cluster", "--color")
    add("--size FACT", "what the sizes stand for (default: none)")
    add("--theme light|dark", "of the picture (default: light)")
    add("--palette NAME", "nodeloom, okabe-ito or tol (default: nodeloom)")
    add("--title TEXT", "to write above the map")
    add("--name-by COLUMN", "labels the nodes (default: their name or title, or else their id)")
    add("--font-size N", "in pixels (default: 12)")
    add("--width N", "of the map, without its legend (default: 1100)")
    add("--height N", "of the map (default: 800)")
    add("--scale X", "multiplies the pixels of a PNG (default: 2)")
    add("--no-names", "draw no names or labels", dest="names", default=None, **_OFF)
    add("--no-edges", "draw no edges", dest="edges", default=None, **_OFF)
    add("--no-legend", "draw no legend", dest="legend", default=None, **_OFF)
    add("--no-caption", "write no caption", dest="caption", default=None, **_OFF)


def given_settings(args: Namespace) -> dict[str, str]:
    """Collect `--set` and its shorthands, as text."""
    flags = {name: getattr(args, name, None) for name in ("dim", "seed", "threads", "device")}
    settings = {name: value for name, value in flags.items() if value is not None}
    for assignment in getattr(args, "set", ()):
        key, equals, value = assignment.partition("=")
        name = key.strip().lower().replace("-", "_")
        if not equals:
            raise SettingsError(f"--set {excerpt(assignment)} has no value. Write --set KEY=VALUE.")
        if settings.setdefault(name, value) != value:
            raise SettingsError(f"{name} is set to both {settings[name]} and {value}. Keep one.")
    return settings


def read_options(args: Namespace) -> ReadOptions:
    names = {"recipe", *(field.name for field in fields(ReadOptions))}
    options = {name: value for name, value in vars(args).items() if name in names}
    tables = _table_recipes(getattr(args, "table_entries", ()))
    return ReadOptions.from_dict(options | {"tables": tables})


def _table_recipes(entries: Sequence[Sequence[str]]) -> list[dict[str, Any]]:
    """Collect each `--table FILE KEY=VALUE`. A key such as `columns.2` is one of several."""
    tables: dict[str, dict[str, Any]] = {}
    for file, entry in entries:
        table = tables.setdefault(Path(file).name if Path(file).is_file() else file, {})
        key, equals, value = entry.partition("=")
        key, dot, column = key.partition(".")
        if not equals:
            raise SettingsError(f"--table {excerpt(entry)} has no value. Write it as KEY=VALUE.")
        if dot:
            table.setdefault(key, {})[column] = value
        elif key in ("header", "directed"):
            table[key] = {"true": True, "false": False}.get(value.lower(), value)
        else:
            table[key] = {} if key in ("types", "lists") and not value else value
    return [{"file": file, **table} for file, table in tables.items()]
