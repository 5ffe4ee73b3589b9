"""`nodeloom evaluate --task links`."""

import json
import time
from argparse import Namespace
from dataclasses import replace

from nodeloom.errors import SettingsError
from nodeloom.evaluation.link_results import MEAN
from nodeloom.evaluation.links import LinkProtocol, LinkResults, evaluate_links
from nodeloom.linking.more import read_test
from nodeloom.network.by_relation import edges_of
from nodeloom.project.sources import open_files
from nodeloom.readers.files import read_files
from nodeloom.wording import LINK_METRIC_TITLES
from nodeloom_app.cli.bar import with_bar
from nodeloom_app.cli.candidates import given_candidates
from nodeloom_app.cli.columns import print_columns
from nodeloom_app.cli.reading import print_notes, read_options


def run(args: Namespace) -> None:
    if args.shares or args.repeats:
        raise SettingsError("--shares and --repeats part labels. For links, give --test-share.")
    if args.test and (args.test_share or args.split):
        raise SettingsError("--test gives the test edges. Leave out --test-share and --split.")
    by_time = args.split == "time" if args.split or args.test else args.time_column is not None
    protocol = LinkProtocol.parse(args.test_share or "", args.seed or "", by_time=by_time)
    started = time.perf_counter()
    project = open_files(args.files, args.labels, read_options(args))
    network, notes = project.network, list(project.network.notes)
    edges_of(network)
    if args.test:
        test = read_test(network, lambda options: read_files([args.test], None, options))
        protocol = replace(protocol, test=test)
        notes += test.notes
    elif network.has_times and not (by_time or args.split):
        notes.append("The edges have times: --split time would test on the latest.")
    read_at = time.perf_counter()
    print_notes(notes)

    candidates = given_candidates(args, project)
    result = with_bar("Evaluating", evaluate_links(network, candidates, protocol))
    print_notes(result.notes)
    if not args.json:
        _print_table(result)
        return
    report = {
        "task": args.task,
        "results": result.rows(),
        "seconds": {"read": read_at - started, "evaluate": time.perf_counter() - read_at},
        "notes": [*notes, *result.notes],
    }
    print(json.dumps(report))


def _print_table(result: LinkResults) -> None:
    rows = [["Relation", "Model", "Edges", *LINK_METRIC_TITLES.values()]]
    for relation, n_edges in result.groups:
        for model in result.models:
            cells = (f"{result.value(model, relation, each):.3f}" for each in LINK_METRIC_TITLES)
            rows.append([MEAN if relation is None else relation, model, f"{n_edges:,}", *cells])
    print_columns(rows, n_texts=2)
