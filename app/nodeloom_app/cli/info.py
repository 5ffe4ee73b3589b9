"""`nodeloom info` and `nodeloom models`. Each imports only what it needs, to answer at once."""

import json
import textwrap
from argparse import Namespace
from dataclasses import asdict

from nodeloom.utils.text import largest_few
from nodeloom_app.cli.arguments import read_options
from nodeloom_app.cli.console import print_notes, reading_bar

_MAX_LISTED = 8


def run_info(args: Namespace) -> None:
    from nodeloom.project.sources import load_files

    with reading_bar() as watch:
        project = load_files(args.files, args.labels, read_options(args), watch=watch)
    if args.save_recipe:
        from nodeloom.exporters.recipes import save_recipe

        save_recipe(project.network, args.save_recipe)
    summary = project.network.summary()
    if args.json:
        runs = [record.summary() for record in project.runs]
        print(json.dumps(summary | ({"runs": runs} if runs else {})))
        return
    notes = summary.pop("notes")
    for key, value in summary.items():
        if value != {}:
            print(f"{key.replace('_', ' '):17}{_format_value(value)}")
    for number, record in enumerate(project.runs, 1):
        print(f"{f'run {number}':17}{record.title}")
    print_notes(notes)


def _format_value(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int() | float():
            return f"{value:,.12g}"
        case dict():
            return largest_few(value, _MAX_LISTED)
    return str(value)


def run_models(args: Namespace) -> None:
    from nodeloom.auto.suitability import group_of, grouped_models
    from nodeloom.models.registry import MODELS

    if args.json:
        models = [
            {
                "name": model.name,
                "title": model.title,
                "summary": model.summary,
                "takes": model.network_kind,
                "group": group_of(model).title,
                "settings": [asdict(setting) for setting in model.settings.describe()],
            }
            for model in MODELS.values()
        ]
        print(json.dumps({"models": models}))
        return
    for title, members in grouped_models().items():
        print(f"{title}\n{'=' * len(title)}\n")
        for model in members:
            print(f"{model.name}: {model.summary}\n")
            for setting in model.settings.describe():
                default = "auto" if setting.default is None else setting.default
                print(f"  {setting.name}={default}  ({'|'.join(setting.choices) or setting.type})")
                print(textwrap.indent(textwrap.fill(setting.description, 80), " " * 6))
            print()
    print("auto: Tries those that suit the network, and keeps the best. See `nodeloom train -h`.")
