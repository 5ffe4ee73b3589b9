"""The parts of the manual that follow from the code: models, settings, formats, flags and names.

`python packaging/reference.py` rewrites each part of docs/ that stands between the comments
`generated: NAME` and `end of generated`. NAME is a function of this script.
"""

import argparse
import inspect
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from pathlib import Path

import nodeloom
from nodeloom.auto.suitability import grouped_models
from nodeloom.exporters.formats import FORMATS
from nodeloom.models.registry import MODELS
from nodeloom.models.settings import Settings
from nodeloom.projection.settings import MapSettings
from nodeloom.utils.settings import Setting
from nodeloom_app.cli.arguments import COMMANDS, parser_for

DOCS = Path(__file__).resolve().parents[1] / "docs"
_PART = r"(?s)(<!-- generated: (\w+) -->\n).*?(<!-- end of generated -->)"
# The classes have more members, which only the app uses and which may change.
_MEMBERS = {
    "Network": "summary",
    "Embedding": "ids export to_polars to_pandas predict score predict_labels mapped positions "
    "clusters trust explain_label relation_vectors",
    "Run": "train finished embedding",
    "Search": "trials leaderboard winner",
    "Project": "open save add embedding resume add_nodes predict score rename scores curves "
    "compare aligned_maps choose_clusters rename_cluster merge_clusters reset_clusters "
    "label_by_clusters review_labels confirm_label train_periods periods",
    "Periods": "titles embeddings movers",
    "Explorer": "search nearest neighbours shortest_paths analogy describe labelled export",
    "Checkpoints": "resume train",
}
_SHARED_GROUPS = "reading", "filtering", "training", "writing"
# The page describes these once, above the commands.
_GENERAL = "help", "json", "run", "project", "files"


def models() -> str:
    rows = [
        (f"`{model.name}`", title, model.summary)
        for title, members in grouped_models().items()
        for model in members
        if model.name in MODELS.built_in
    ]
    return _table(("Model", "Made for", "Idea"), rows)


def common_settings() -> str:
    return _table(("Setting", "Default", "Meaning"), map(_setting, Settings.describe()))


def model_settings() -> str:
    users = defaultdict(list)
    for model in MODELS.built_in.values():
        for setting in model.settings.describe():
            if setting.name not in Settings.model_fields:
                users[_setting(setting)].append(model.name)

    def named(names: list[str]) -> str:
        others = [name for name in MODELS.built_in if name not in names]
        return f"All but {', '.join(others)}" if 0 < len(others) < 3 else ", ".join(names)

    rows = [(name, named(names), *rest) for (name, *rest), names in users.items()]
    rows.sort(key=lambda row: row[0])
    return _table(("Setting", "Models", "Default", "Meaning"), rows)


def map_settings() -> str:
    return _table(("Setting", "Default", "Meaning"), map(_setting, MapSettings.describe()))


def export_formats() -> str:
    rows = [
        (
            f"`{name}`",
            record.title,
            ", ".join(f"`{suffix}`" for suffix in record.suffixes),
            "Yes" * record.has_attributes,
            "Yes" * record.needs_map,
        )
        for name, record in FORMATS.built_in.items()
    ]
    return _table(("Format", "Is", "Extensions", "Attributes", "Positions"), rows)


def commands() -> str:
    """Give each command its own flags, and then those that several commands share."""
    sections = []
    shared = {topic: defaultdict(list) for topic in _SHARED_GROUPS}
    summaries = {"window": "without a command, open the window"} | COMMANDS
    for name, summary in summaries.items():
        parser, rows, topics = parser_for(name), [], []
        # argparse has no public way to list its arguments, and its help differs between releases.
        for group in parser._action_groups:
            flags = [
                _flag(action) for action in group._group_actions if action.dest not in _GENERAL
            ]
            if (topic := group.title.split()[0]) in shared:
                topics.append(f"[{topic}](#{topic})")
                for row in flags:
                    shared[topic][row].append(name)
            else:
                is_named = group not in (parser._positionals, parser._optionals)
                rows += [("", f"**{_sentence(group.title)}**")] * is_named + flags
        needed = [_usage(action) for action in parser._get_positional_actions()]
        needed += [_usage(action) for action in parser._get_optional_actions() if action.required]
        usage = " ".join(["nodeloom", *[name] * (name in COMMANDS), *needed])
        text = f"`{usage}`: {summary}."
        if topics:
            text += f" Takes the flags for {', '.join(topics)}."
        table = f"\n{_table(('Argument', 'Means'), rows)}" * bool(rows)
        sections.append(f"### {name}\n\n{text}\n{table}")
    for topic, users in shared.items():
        n_users = max(map(len, users.values()))
        rows = [
            (flag, means + f". Only for {', '.join(names)}" * (len(names) < n_users))
            for (flag, means), names in users.items()
        ]
        sections.append(f"### {topic.title()}\n\n{_table(('Flag', 'Means'), rows)}")
    return "\n".join(sections)


def library() -> str:
    functions = [name for name in nodeloom.__all__ if name.islower()]
    sections = [f"### Functions\n\n{_table(('Call', 'Does'), map(_member, functions))}"]
    for name, members in _MEMBERS.items():
        # The others come from a function, or have fields that the page lists.
        made = [name] * (name in ("Run", "Search", "Explorer", "Checkpoints"))
        rows = map(_member, [*made, *(f"{name}.{member}" for member in members.split())])
        sections.append(f"### {name}\n\n{_table(('Member', 'Does'), rows)}")
    return "\n".join(sections)


def _setting(setting: Setting) -> tuple[str, str, str]:
    default = "auto" if setting.default is None else str(setting.default)
    others = ", ".join(choice for choice in setting.choices if choice != default)
    return f"`{setting.name}`", default + f" (or {others})" * bool(others), setting.description


def _usage(action: argparse.Action) -> str:
    value = action.metavar or "\\|".join(action.choices or ())
    if not action.option_strings:
        return {"*": f"[{value}...]", "+": f"{value}..."}.get(action.nargs, value)
    n_values = 1 if action.nargs is None else action.nargs
    values = value if isinstance(value, tuple) else [value] * n_values
    return "`, `".join(" ".join([flag, *values]) for flag in action.option_strings)


def _flag(action: argparse.Action) -> tuple[str, str]:
    return f"`{_usage(action)}`", _sentence(action.help.replace("%%", "%"))


def _member(path: str) -> tuple[str, str]:
    member, name = reduce(getattr, path.split("."), nodeloom), path.rpartition(".")[2]
    if callable(member):
        parameters = [
            parameter.replace(annotation=parameter.empty)
            for parameter in inspect.signature(member).parameters.values()
            if parameter.name != "self"
        ]
        name += re.sub(r"<built-in function (\w+)>", r"\1", str(inspect.Signature(parameters)))
    return f"`{name}`", " ".join(inspect.getdoc(member).split())


def _sentence(text: str) -> str:
    """Start with a capital, unless the first word is a value to type."""
    is_value = re.match(r"\w+(,| or | and )", text)
    return text if is_value else text[0].upper() + text[1:]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def refreshed(page: str) -> str:
    return re.sub(_PART, lambda part: f"{part[1]}\n{globals()[part[2]]()}\n{part[3]}", page)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(refreshed(path.read_text("utf-8")), "utf-8")
