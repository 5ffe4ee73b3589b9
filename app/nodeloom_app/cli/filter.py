"""`nodeloom filter`, and the part that the filtering flags of any command choose."""

from argparse import Namespace
from functools import partial

from nodeloom.errors import ExportError, SettingsError
from nodeloom.exporters.edge_list import SUFFIXES, write_edges
from nodeloom.exporters.tables import check_table_path
from nodeloom.filtering.apply import find_part, make_filter
from nodeloom.network.filter import Filter
from nodeloom.network.part import Part
from nodeloom.project.data import SUFFIX
from nodeloom.project.project import Project
from nodeloom.project.saving import check_project_path, save_project
from nodeloom.project.sources import load_files
from nodeloom.utils.atomic import check_writable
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
        # Not even a project may be replaced by a part of itself.
        check_writable(path, args.files)
        if path.suffix.lower() == SUFFIX:
            check_project_path(path, network)
        elif path.suffix.lower() in SUFFIXES:
            check_table_path(path, network.files, network, SUFFIXES)
        else:
            endings = ", ".join((SUFFIX, *SUFFIXES))
            raise ExportError(f"{path.name} is no name for a network. End it in one of {endings}.")
    part = given_part(args, project)
    subgraph = part.for_training(network) if part else network
    notes = list(network.notes)
    for path in args.out:
        is_project = path.suffix.lower() == SUFFIX
        work = save_project(Project(subgraph), path) if is_project else write_edges(subgraph, path)
        notes += show_progress(path.name, work)
    print_notes(notes)
    written, noun = list(map(str, args.out)), network.links.noun
    if args.json:
        kept = {"nodes": subgraph.n_nodes, "edges": subgraph.n_edges}
        whole = {"all_nodes": network.n_nodes, "all_edges": network.n_edges}
        print_json(kept | whole | {"out": written}, notes)
        return
    nodes = f"{subgraph.n_nodes:,} of {count(network.n_nodes, 'node')}"
    edges = f"{subgraph.n_edges:,} of {count(network.n_edges, noun)}"
    print(f"Kept {nodes} and {edges}." + f" Wrote {', '.join(written)}." * bool(written))
