"""The commands that manage a project's runs: `runs`, `import`, `export` and `add`."""

import json
from argparse import Namespace

from nodeloom.errors import OnlyNodesError, SettingsError
from nodeloom.project.project import Project, import_project, resolve_vectors
from nodeloom.project.saving import save_project
from nodeloom.utils.atomic import check_writable
from nodeloom.utils.text import count
from nodeloom_app.cli.arguments import given_settings, read_options
from nodeloom_app.cli.console import print_json, print_notes, show_progress
from nodeloom_app.cli.outputs import Outputs
from nodeloom_app.cli.periods import report_movers


def run_runs(args: Namespace) -> None:
    edits = args.rename is not None or args.delete
    if args.run is not None and not (edits or args.movers):
        raise SettingsError(
            "--run picks a run for --rename, --delete or --movers. Add one of those."
        )
    if args.delete and args.run is None:
        raise SettingsError("--delete cannot be undone. Name the run with --run.")
    project = Project.open(args.project)
    if args.movers:
        movers = report_movers(project.periods(args.run), args.json)
        if args.json:
            print(json.dumps({"movers": movers}))
        return
    if args.delete:
        print_notes([f"Deleted run {args.run}: {project.runs.pop(project.index(args.run)).title}."])
    elif edits:
        project.rename(args.rename, args.run)
    agreement = project.compare(*args.compare) if args.compare else None
    if edits:
        print_notes(show_progress(args.project.name, save_project(project, args.project)))

    numbered = list(enumerate(project.runs, 1))
    if args.json:
        runs = [{"run": n, **run.summary(), "scores": project.scores(n)} for n, run in numbered]
        print(json.dumps({"runs": runs} | (vars(agreement) if agreement else {})))
        return
    for number, record in numbered:
        print(f"run {number:<4}{record.title}")
        for title, value in project.scores(number).items():
            print(f"{'':8}{title}: {value:.1%}")
    if agreement:
        first, second = args.compare
        print(f"Runs {first} and {second} {agreement.text}.")
        for number, fraction in zip(args.compare, agreement.alike or (), strict=False):
            print(f"In run {number}, {fraction:.0%} of those have its label.")


def run_import(args: Namespace) -> None:
    vectors, options = resolve_vectors(args.vectors, args.run), read_options(args)
    try:
        project = import_project(vectors, args.files or None, args.labels, options)
    except OnlyNodesError:
        if args.labels or len(args.files) != 1:
            raise
        # The one FILE is a node table, and there is no network.
        project = import_project(vectors, None, args.files[0], options)
    network, record, embedding = project.network, project.record(), project.embedding()
    notes = list(dict.fromkeys([*network.notes, *record.notes]))
    print_notes(notes)
    outputs = Outputs(network, args, args.vectors)
    outputs.save(project)
    outputs.export(embedding)
    n_vectors, dim = record.n_vectors, embedding.vectors.shape[1]
    report: dict[str, object] = {
        "run": len(project.runs),
        "nodes": network.n_nodes,
        "edges": network.n_edges,
        "dim": dim,
        "matched": n_vectors,
    }
    if args.json:
        report["without_vector"] = [name for name in embedding.ids if name not in embedding]
    nodes = f"{n_vectors:,} of {count(network.n_nodes, 'node')}"
    outputs.finish(f"Imported vectors of dimension {dim} for {nodes}.", report, notes)


def run_export(args: Namespace) -> None:
    project = Project.open(args.project)
    index = project.index(args.run)
    outputs = Outputs(project.network, args)
    if args.space is not None and outputs.projects:
        raise SettingsError("A project holds every relation's space. Leave out --space.")
    if args.relations and (args.space is not None or outputs.projects):
        raise SettingsError("--relations writes a file of vectors. Leave out --space and projects.")
    embedding = project.embedding(args.run, args.space)
    n_vectors, counted = project.runs[index].n_vectors, "nodes"
    if args.relations:
        embedding = embedding.relation_vectors()
        n_vectors, counted = len(embedding.vectors), "relations"
    # An exported project holds only this run, so it must not replace the one that holds them all.
    for path in outputs.projects:
        check_writable(path, [args.project])
    outputs.save(Project(project.network, [project.runs[index]]))
    outputs.export(embedding)
    dim = embedding.vectors.shape[1]
    if args.json:
        report = {"run": index + 1, counted: n_vectors, "dim": dim, "out": outputs.written}
        print_json(report, outputs.notes)
    else:
        vectors = count(n_vectors, "vector")
        print(f"Wrote {vectors} of dimension {dim} to {', '.join(outputs.written)}.")


def run_add(args: Namespace) -> None:
    project = Project.open(args.project)
    index, options = project.index(args.run), read_options(args).to_dict()
    network, notes = project.read_additions(args.files, args.labels, **options)
    print_notes(notes)
    outputs = Outputs(network, args)
    outputs.prepare(Project(network, project.runs, revisions=project.revisions))
    if not outputs.projects:
        # Only a saved project needs the new nodes in all of its runs.
        project.runs, index = [project.runs[index]], 0
    result = show_progress("Fitting new nodes", project.extend(network, **given_settings(args)))
    outputs.save(project)
    outputs.export(project.embedding(index + 1))
    if args.json:
        print_notes(result.notes)
    report = {
        "nodes": network.n_nodes,
        "edges": network.n_edges,
        "added": len(result.added),
        "unconnected": result.unconnected,
    }
    outputs.finish(result.summary, report, [*notes, *result.notes])
