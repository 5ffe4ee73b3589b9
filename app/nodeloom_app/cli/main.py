"""The `nodeloom` command: starting it, and turning errors into messages and exit statuses."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from difflib import get_close_matches
from importlib import import_module
from pkgutil import resolve_name

from nodeloom.errors import NodeloomError, SettingsError
from nodeloom_app.cli.arguments import COMMANDS, parser_for, read_options
from nodeloom_app.display import prepare_for_qt
from nodeloom_app.log import OUT_OF_MEMORY, LogFile, log_unexpected, logging_to_file, summary

# Each command's function, imported on use so that `--help` and `info` answer at once.
_HANDLERS = {
    "window": "main:run_window",
    "info": "info:run_info",
    "models": "info:run_models",
    "train": "train:run",
    "evaluate": "evaluate:run",
    "predict": "queries:run_predict",
    "score": "queries:run_score",
    "neighbours": "queries:run_neighbours",
    "select": "queries:run_select",
    "review": "review:run",
    "measure": "measures:run_measure",
    "paths": "measures:run_paths",
    "analogy": "measures:run_analogy",
    "filter": "filter:run",
    "map": "map:run",
    "runs": "runs:run_runs",
    "import": "runs:run_import",
    "export": "runs:run_export",
    "add": "runs:run_add",
    "doctor": "doctor:run",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, or open the window if none is named."""
    # polars keeps freed memory for over a second, which adds a quarter to a large file's peak.
    # Any parent process that has imported polars passes its own value on, so this replaces it.
    os.environ["_RJEM_MALLOC_CONF"] = "dirty_decay_ms:10,muzzy_decay_ms:0"
    words = list(sys.argv[1:] if argv is None else argv)
    command = words.pop(0) if words and words[0] in COMMANDS else "window"
    parser = parser_for(command)
    args = parser.parse_intermixed_args(words)
    mistyped = command == "window" and args.files and not args.files[0].exists()
    if mistyped and (close := get_close_matches(words[0], COMMANDS, 1)):
        parser.error(f"there is no command or file {words[0]}. Did you mean {close[0]}?")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with logging_to_file() as log:
        return _run(command, args, log)


def _run(command: str, args: Namespace, log: LogFile) -> int:
    try:
        handler = "workers:run" if command == "train" and _has_coworkers() else _HANDLERS[command]
        run = resolve_name(f"{__package__}.{handler}")
        with _force_context(args):
            run(args)
    except NodeloomError as error:
        return _fail(str(error), 2 if isinstance(error, SettingsError) else 1)
    except MemoryError:
        return _fail(OUT_OF_MEMORY, 1)
    except KeyboardInterrupt:
        return _fail("interrupted.", 130)
    except BrokenPipeError:
        return 1
    except SystemExit:
        raise
    # A panic in polars does not derive from Exception.
    except BaseException as error:
        log_unexpected(error)
        place = "above" if log.failed else f"in {log.baseFilename}"
        advice = " `nodeloom doctor` checks the installation." * isinstance(error, ImportError)
        return _fail(f"unexpected error ({summary(error)}). The details are {place}.{advice}", 70)
    return 0


def _has_coworkers() -> bool:
    """Whether this process is one of several that torchrun has started."""
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ.get("WORLD_SIZE", "1") != "1"


def run_window(args: Namespace) -> None:
    if args.version:
        print(f"nodeloom {import_module('importlib.metadata').version('nodeloom')}")
        return
    if args.labels and not args.files:
        raise NodeloomError("--labels needs a network to label. Name an edge list too.")
    prepare_for_qt()
    from nodeloom_app.launch import launch
    from nodeloom_app.state.document import Source

    options = read_options(args)
    source = Source(tuple(args.files), args.labels, options, confirmed=bool(options.to_dict()))
    launch(source if args.files else None)


def _force_context(args: Namespace) -> AbstractContextManager[None]:
    """Apply --force to every file that the command writes."""
    if not getattr(args, "force", False):
        return nullcontext()
    if not any(getattr(args, name, None) for name in ("out", "curves", "save_recipe")):
        raise SettingsError("--force lets --out replace a file. Add --out, or leave it out.")
    from nodeloom.exporters.overwriting import force_overwrite

    return force_overwrite()


def _fail(message: str, status: int) -> int:
    print(f"nodeloom: {message}", file=sys.stderr)
    return status
