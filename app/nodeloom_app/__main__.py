"""`python -m nodeloom_app` is the `nodeloom` command."""

import sys

from nodeloom_app.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
