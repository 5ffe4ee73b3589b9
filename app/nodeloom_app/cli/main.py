"""The `nodeloom` command: starting it, and turning errors into messages and exit statuses."""

import io
import os
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module

from nodeloom.errors import NodeloomError, SettingsError
from nodeloom_app.cli.arguments import COMMANDS, parser_for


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
