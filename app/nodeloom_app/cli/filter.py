"""`nodeloom filter`, and the part that the filtering flags of any command choose."""

from argparse import Namespace
from functools import partial

from nodeloom.errors import SettingsError
from nodeloom.filtering.apply import find_part, make_filter
from nodeloom.network.filter import Filter
from nodeloom.network.part import Part
from nodeloom.project.project import Project
from nodeloom.project.sources import load_files
from nodeloom.project.subgraphs import check_subgraph_path, write_subgraph
from nodeloom.utils.text import count
from nodeloom_app.cli.arguments import read_options
from nodeloom_app.cli.console import print_json, print_notes, show_progress


def given_part(args: Namespace, project: Project) -> Part | None:
    """Return what the filtering flags keep of a project's network; None if there are no flags."""
    if args.saved_filter and not (project.filter and project.filter.is_active):
        raise SettingsError("No filter is saved with this network. Leave out --saved-filter.")
    base = project.filter if args.saved_filter and project.filter else Filter()
    conditions = args.where, args.edges_where, args.around, args.steps
    options = args.largest_component, args.keep_isolated
    filter = make_filter(project.network, *conditions, *options, base=base)
    if not filter.is_active:
        return None
    embedding = partial(project.embedding, args.run) if project.runs else None
    return show_progress("Filtering", find_part(filter, project.network, embedding))


def run(args: Namespace) -> None:
    project = Project.of(load_files(args.files, args.labels, read_options(args)))
    network = project.network
    if args.run is not None:
        project.index(args.run)
    for path in args.out:
        check_subgraph_path(path, network, args.files)
    part, notes = given_part(args, project), list(network.notes)
    for path in args.out:
        notes += show_progress(path.name, write_subgraph(network, part, path, args.files))
    print_notes(notes)
    kept, written, noun = part or network, list(map(str, args.out)), network.links.noun
    if args.json:
        sizes = {"nodes": kept.n_nodes, "edges": kept.n_edges}
        whole = {"all_nodes": network.n_nodes, "all_edges": network.n_edges}
        print_json(sizes | whole | {"out": written}, notes)
        return
    nodes = f"{kept.n_nodes:,} of {count(network.n_nodes, 'node')}"
    edges = f"{kept.n_edges:,} of {count(network.n_edges, noun)}"
    print(f"Kept {nodes} and {edges}." + f" Wrote {', '.join(written)}." * bool(written))
