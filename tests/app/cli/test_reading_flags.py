"""The flags that a refusal offers, and recipes on the command line."""

import json
import shlex

import pytest

from doubtful_tables import DOUBTFUL
from nodeloom_app.cli.main import main


def summary(capsys, *arguments):
    assert main(["info", "--json", *map(str, arguments)]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out) | {"notes": None}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_every_offered_reading_opens_and_its_recipe_needs_no_flag(write, capsys, tmp_path, name):
    texts, _, expected = DOUBTFUL[name]
    files, recipe = [str(write(text, file)) for file, text in texts.items()], tmp_path / "r.toml"
    assert main(["info", *files]) == 1
    offers = [line for line in capsys.readouterr().err.splitlines() if line.lstrip()[:2] == "--"]
    found = []
    for flags in offers:
        found.append(summary(capsys, *files, *shlex.split(flags), "--save-recipe", recipe))
        assert summary(capsys, *files, "--recipe", recipe) == found[-1]
    assert (found[0]["kind"], found[0]["nodes"], found[0]["edges"]) == expected
