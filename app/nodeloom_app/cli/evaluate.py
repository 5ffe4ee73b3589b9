"""`nodeloom evaluate`: node classification, link prediction and reconstruction."""

import time
from argparse import Namespace
from collections.abc import Generator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

from nodeloom.auto.leaderboard import AUTO
from nodeloom.errors import SettingsError
from nodeloom.evaluation.given_nodes import with_test_nodes
from nodeloom.evaluation.link_splits import LinkSplitConfig
from nodeloom.evaluation.links import evaluate_links, reconstruct
from nodeloom.evaluation.loop import Candidate
from nodeloom.evaluation.node_classification import classify
from nodeloom.evaluation.node_splits import NodeSplitConfig
from nodeloom.evaluation.results import AucResults, ClassificationResults, LinkResults
from nodeloom.models.registry import find_model
from nodeloom.models.settings import Settings
from nodeloom.network.network import Network
from nodeloom.project.project import Project, open_files
from nodeloom.readers.files import read_files
from nodeloom.readers.supplementary.extra_edges import read_test_edges
from nodeloom.runs.record import MACHINE_SETTINGS, machine_settings
from nodeloom.utils.progress import TaskProgress
from nodeloom.utils.text import AUC_TITLES, LINK_METRIC_TITLES, METRIC_TITLES
from nodeloom_app.cli.arguments import given_settings, read_options
from nodeloom_app.cli.console import print_columns, print_json, print_notes, show_progress

_Results: TypeAlias = ClassificationResults | LinkResults | AucResults
# Confusion matrices are left out above these numbers of classes.
_MAX_PRINTED_CLASSES, _MAX_JSON_CLASSES = 20, 200


def run(args: Namespace) -> None:
    _check_flags(args)
    started = time.perf_counter()
    network, work = _prepare(args, open_files(args.files, args.labels, read_options(args)))
    read_at = time.perf_counter()
    print_notes(network.notes)
    results = show_progress("Evaluating", work)
    print_notes(results.notes)
    if args.json:
        seconds = {"read": read_at - started, "evaluate": time.perf_counter() - read_at}
        report = {"task": args.task, "results": results.rows(), "baselines": results.baselines}
        report |= {"protocol": args.protocol or "sampled"} if args.task == "links" else {}
        report |= _json_details(results) | {"seconds": seconds}
        report["training_seconds"] = results.training_seconds
        print_json(report, [*network.notes, *results.notes])
    elif isinstance(results, ClassificationResults):
        _print_classification(results)
    elif isinstance(results, LinkResults):
        _print_ranks(results)
    else:
        _print_aucs(results)


def _check_flags(args: Namespace) -> None:
    splits_edges, splits_nodes = args.test_share or args.split, args.shares or args.repeats
    if args.task != "links" and (args.protocol or args.filter):
        raise SettingsError("--protocol and --filter rank links. Add --task links.")
    if args.task != "classify" and args.per_class:
        raise SettingsError("--per-class chooses the known labels. It is for --task classify.")
    if args.budget is not None and AUTO not in map(str.lower, args.model or ()):
        raise SettingsError("--budget is for --model auto. Add that, or leave it out.")
    if args.task == "classify":
        if splits_edges:
            raise SettingsError("--test-share and --split hold out edges. Add --task links.")
        if args.test and splits_nodes:
            raise SettingsError("--test gives the one split. Leave out --shares and --repeats.")
    elif args.task == "reconstruct" and (args.test or splits_edges or splits_nodes):
        raise SettingsError(
            "Reconstruction tests on the training rows. Leave out the flags that choose a test."
        )
    elif splits_nodes:
        raise SettingsError("--shares and --repeats part labels. For links, give --test-share.")
    elif args.test and splits_edges:
        raise SettingsError("--test gives the test edges. Leave out --test-share and --split.")


def _prepare(
    args: Namespace, project: Project
) -> tuple[Network, Generator[TaskProgress, None, _Results]]:
    """Read any test file. Return the network, with that file's labels, and the evaluation."""
    network, candidates, seed = project.network, _candidates(args, project), args.seed or ""
    if args.task == "classify":
        network, rows = with_test_nodes(network, args.test) if args.test else (network, None)
        shares, repeats = " ".join(args.shares or ()), args.repeats or ""
        splits = NodeSplitConfig.parse(shares, repeats, seed, rows, args.per_class or "")
        return network, classify(network, candidates, splits)
    by_time = args.split == "time" if args.split or args.test else args.time_column is not None
    config = LinkSplitConfig.parse(args.test_share or "", seed, by_time=by_time)
    if args.task == "reconstruct":
        return network, reconstruct(network, candidates, config.seed)
    config = replace(
        config,
        test=_read_links(network, args.test) if args.test else None,
        protocol=args.protocol or config.protocol,
        filters=[_read_links(network, path) for path in args.filter or ()],
    )
    return network, evaluate_links(network, candidates, config)


def _read_links(network: Network, path: Path) -> Network:
    return read_test_edges(network, partial(read_files, [path], None))


def _candidates(args: Namespace, project: Project) -> list[Candidate]:
    """Return a saved run, or the named models, each with those of the settings that it has."""
    settings = given_settings(args)
    if args.run is not None or (project.runs and not args.model):
        if args.model or settings.keys() - {"seed", *MACHINE_SETTINGS}:
            raise SettingsError(
                "A saved run has its own model and settings. Give --model, or neither."
            )
        saved = Candidate.from_run(project.record(args.run))
        return [replace(saved, settings={**saved.settings, **machine_settings(settings)})]
    fields = dict(map(_setting_names, args.model or ["line"]))
    # A setting that no model has goes to all of them, so that it is refused.
    unknown = set(settings).difference(*fields.values())
    return [
        _candidate(
            args, name, {key: text for key, text in settings.items() if key in keys | unknown}
        )
        for name, keys in fields.items()
    ]


def _setting_names(name: str) -> tuple[str, set[str]]:
    """Return a model's name as the registry spells it, and the names of its settings."""
    if name.lower() == AUTO:
        # Whether to add a ranker is one of the things that it decides.
        return AUTO, set(Settings.model_fields) - {"ranker"}
    model = find_model(name)
    return model.name, set(model.settings.model_fields)


def _candidate(args: Namespace, name: str, settings: dict[str, str]) -> Candidate:
    if name != AUTO:
        return Candidate(name, settings)
    from nodeloom.auto.search import auto_candidate

    return auto_candidate(args.task, args.budget, settings)


def _json_details(results: _Results) -> dict[str, object]:
    if isinstance(results, ClassificationResults):
        outcomes = results.outcomes if len(results.classes) <= _MAX_JSON_CLASSES else ()
        confusions = [
            {"model": row.model, "share": row.share, "counts": row.confusion.round(3).tolist()}
            for row in outcomes
        ]
        return {"classes": results.classes, "confusions": confusions}
    if isinstance(results, AucResults):
        roc = [
            {"model": model, "metric": metric, "false_positive_rate": x, "true_positive_rate": y}
            for model, curves in results.curves.items()
            for metric, curve in curves.items()
            for x, y in [curve.round(5).tolist()]
        ]
        return {"roc": roc}
    return {}


def _print_classification(results: ClassificationResults) -> None:
    shares = results.shares
    for metric, title in METRIC_TITLES.items():
        if metric != "micro_f1" or results.multilabel:
            rows = [[title, *(f"{share:.0%} known" for share in shares)]]
            for model in results.models:
                rows.append([model, *(results.outcome(model, s).text(metric) for s in shares)])
            print_columns(rows, n_texts=1)
            print()
    if len(results.classes) <= _MAX_PRINTED_CLASSES:
        shown = results.outcome(results.models[0], shares[len(shares) // 2])
        print(f"{shown.model} with {shown.share:.0%} known (true down, predicted across)")
        numbers = range(1, len(results.classes) + 1)
        rows = [["", *map(str, numbers)]]
        for number, name, counts in zip(numbers, results.classes, shown.confusion, strict=True):
            rows.append([f"{number}: {name[:24]}", *(f"{count:.0f}" for count in counts)])
        print_columns(rows, n_texts=1)


def _print_ranks(results: LinkResults) -> None:
    metrics = results.metrics
    rows = [["Relation", "Model", "Edges", *(LINK_METRIC_TITLES[metric] for metric in metrics)]]
    # The summary of a single relation would only repeat it.
    for relation, n_edges in results.groups[0 if results.relations[1:] else -1 :]:
        title = results.summary if relation is None else relation
        for model in results.models:
            cells = (f"{results.value(model, relation, metric):.3f}" for metric in metrics)
            rows.append([title, model, f"{n_edges:,}", *cells])
    print_columns(rows, n_texts=2)


def _print_aucs(results: AucResults) -> None:
    rows = [["Model", *(AUC_TITLES[metric] for metric in results.tested)]]
    for model, values in results.values.items():
        rows.append([model, *(f"{value:.3f}" for value in values.values())])
    print_columns([*rows, ["Rows tested", *(f"{n:,}" for n in results.tested.values())]], n_texts=1)
