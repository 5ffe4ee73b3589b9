"""How good the answers are: `nodeloom evaluate` on the shared data, beside the best baseline.

    python tests/benchmarks/answers.py                  # every figure: eight minutes on two cores
    python tests/benchmarks/answers.py usair cells      # some, by name or by group
    python tests/benchmarks/answers.py --model line     # another model in place of auto
    python tests/benchmarks/answers.py -- edges.csv --task links --protocol filtered

Whatever follows `--` goes to `nodeloom evaluate` as it is, so any files can be measured. Seconds
are those of the slowest search with its final training.
"""

import argparse
import io
import json
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from nodeloom_app.cli.main import main as nodeloom

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
LINKS = "train.csv --task links --protocol filtered --test test.csv"
TRIPLES = f"{LINKS} --filter valid.csv"
LABELS = "edges.csv --labels labels.csv"


class Figure(NamedTuple):
    """`arguments` are for `nodeloom evaluate`, in the folder of the data. `{}` is the repeats."""

    group: str
    folder: str
    arguments: str
    target: float | None = None
    model: str = "auto"


FIGURES = {
    **{name: Figure("links", name, LINKS) for name in ("usair", "yeast", "power")},
    "movie-ratings": Figure("typed", "movie-ratings", LINKS, 0.45),
    "enron-mails": Figure(
        "typed",
        "enron-mails",
        "hyperedges-train.txt --task links --protocol filtered --test hyperedges-test.txt",
        0.60,
    ),
    "umls-complex": Figure("knowledge", "umls", TRIPLES, 0.93, "complex"),
    "umls": Figure("knowledge", "umls", TRIPLES),
    "wn18rr-complex": Figure("knowledge", "wn18rr", TRIPLES, 0.46, "complex"),
    "wn18rr": Figure("knowledge", "wn18rr", f"{TRIPLES} --budget 120", 0.50),
    "cora-words": Figure(
        "labels", "cora-words", "edges.csv words.csv --labels known.csv --test test.csv", 0.82
    ),
    "wisconsin": Figure(
        "labels", "wisconsin", f"words.csv {LABELS} --shares 60 --repeats {{}}", 0.84
    ),
    "europe-airports": Figure(
        "labels", "europe-airports", f"{LABELS} --shares 80 --repeats {{}}", 0.60
    ),
    "lastfm-asia": Figure("labels", "lastfm-asia", f"{LABELS} --per-class 20 --repeats {{}}", 0.81),
    **{
        f"{name}-{share}": Figure("cells", name, f"{LABELS} --shares {share} --repeats {{}}")
        for name in ("cora", "citeseer", "wiki")
        for share in (10, 50, 90)
    },
}
# The test sets of these hold about a hundred nodes, so one split says little, and costs little.
SMALL, SMALL_REPEATS = ("wisconsin", "europe-airports"), 5


class Result(NamedTuple):
    metric: str
    value: float
    baseline: str
    baseline_value: float
    seconds: float
    notes: list[str]


def measure(arguments, model):
    """Run `nodeloom evaluate`, and return the task's main figure."""
    out, errors = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(errors):
        status = nodeloom(["evaluate", *arguments, "--model", model, "--json"])
    if status:
        sys.exit(errors.getvalue())
    report = json.loads(out.getvalue())
    rows = [row for row in report["results"] if row.get("relation", "all") in ("all", "mean")]
    rows = rows or report["results"]
    measured = {row["metric"] for row in rows}
    if "item-kNN" not in report["baselines"] or "rule counting" in report["baselines"]:
        # A top list is the main figure only for one relation between two types.
        measured.discard("ndcg@20")
    metric = next(name for name in ("micro_f1", "ndcg@20", "mrr", "auc") if name in measured)

    def value(name):
        return fmean(
            row["value"] for row in rows if (row["model"], row["metric"]) == (name, metric)
        )

    best = max(report["baselines"], key=value)
    notes = zip(report["note_codes"], report["notes"], strict=True)
    said = [text for code, text in notes if code.startswith("auto-")]
    title = "accuracy" if metric == "micro_f1" else metric
    return Result(title, value(model), best, value(best), report["training_seconds"][model], said)


def show(name, result, target, verbose):
    verdict = (
        "" if target is None else f"{target:.2f} {'met' if result.value >= target else 'MISSED'}"
    )
    print(
        f"{name:17}{result.metric:9}{result.value:.3f}  {verdict:12}{result.seconds:5.0f} s   "
        f"{result.baseline_value:.3f} {result.baseline}",
        flush=True,
    )
    for note in result.notes * verbose:
        print(f"    {note}")


def summarise(results):
    """Print the targets that are over several networks, where all of those were measured."""
    for group in ("links", "cells"):
        members = [results.get(name) for name, figure in FIGURES.items() if figure.group == group]
        if None in members:
            continue
        mean = fmean(one.value for one in members)
        baseline = fmean(one.baseline_value for one in members)
        if group == "cells":
            print(
                f"Nine cells: mean {100 * mean:.1f} (target 74.0), baselines {100 * baseline:.1f}"
            )
        else:
            worst = min(one.value - one.baseline_value for one in members)
            print(
                f"Links: {mean / baseline - 1:+.0%} on the best heuristics' mean (target +10%), "
                f"and at worst {worst:+.3f} (target -0.010)"
            )


def main():
    words, given = sys.argv[1:], []
    if "--" in words:
        words, given = words[: words.index("--")], words[words.index("--") + 1 :]
    groups = list(dict.fromkeys(figure.group for figure in FIGURES.values()))
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=", ".join([*groups, *FIGURES]))
    parser.add_argument("--model", default="auto", help="in place of auto")
    parser.add_argument("--repeats", type=int, help="splits of labels (default: 1, or 5 if tiny)")
    parser.add_argument("--verbose", action="store_true", help="say what auto chose, and why")
    args = parser.parse_args(words)
    if unknown := set(args.names) - {*groups, *FIGURES}:
        parser.error(f"there is no figure {unknown.pop()}")
    print(f"{'':26}Model  Target        Time   Best baseline")
    if given:
        show(Path(given[0]).name[:16], measure(given, args.model), None, args.verbose)
        return
    results = {}
    for name, figure in FIGURES.items():
        if args.names and not {name, figure.group} & set(args.names):
            continue
        repeats = args.repeats or (SMALL_REPEATS if name in SMALL else 1)
        model = args.model if figure.model == "auto" else figure.model
        arguments = figure.arguments if model == "auto" else figure.arguments.split(" --budget")[0]
        with chdir(DATA / figure.folder):
            results[name] = measure(arguments.format(repeats).split(), model)
        show(name, results[name], figure.target, args.verbose)
    summarise(results)


if __name__ == "__main__":
    main()
