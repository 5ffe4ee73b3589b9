"""`nodeloom map`: a run's map and loss curves, as pictures or tables."""

from argparse import Namespace

from nodeloom.drawing.figure import PICTURE_SUFFIXES, PictureSettings
from nodeloom.errors import SettingsError
from nodeloom.exporters.overwriting import check_destination
from nodeloom.project.project import Project
from nodeloom.projection.settings import MapSettings
from nodeloom.utils.text import count
from nodeloom_app.cli.arguments import given_settings
from nodeloom_app.cli.console import print_json, print_notes
from nodeloom_app.pictures import check_map, save_curves, write_map_file


def run(args: Namespace) -> None:
    settings = given_settings(args)
    if args.method and settings.setdefault("method", args.method) != args.method:
        raise SettingsError("--method and --set method differ. Keep one.")
    MapSettings.parse(settings)
    given = {name: getattr(args, name) for name in PictureSettings.model_fields}
    flags = {name: value for name, value in given.items() if value is not None}
    if args.curves and not any(path.suffix.lower() in PICTURE_SUFFIXES for path in args.out):
        flags.pop("theme", None)
    if not args.out and (settings or flags or args.space or not args.curves):
        raise SettingsError("Name a file for the map, with --out.")
    paths = [*args.out, *args.curves]
    if len({path.resolve() for path in paths}) < len(paths):
        raise SettingsError("A file is named twice. Give each its own name.")
    project = Project.open(args.project)
    index, picture = project.index(args.run), check_map(project.network, args.out, flags)
    for path in paths:
        check_destination(path, [args.project], project.network)

    report: dict[str, object] = {"out": list(map(str, paths))}
    messages, notes = [], []
    for path in args.curves:
        save_curves(project, path, args.run and [args.run], args.theme or "light")
        messages.append(f"Wrote the loss curves to {path}.")
    if args.out:
        embedding = project.embedding(args.run, args.space).mapped(**settings)
        notes = [note for path in args.out for note in write_map_file(embedding, path, picture)]
        print_notes(notes)
        layout = embedding.frame
        assert layout
        nodes, written = count(len(layout.nodes), "node"), ", ".join(map(str, args.out))
        messages.append(f"Wrote the {layout.method} map of {nodes} to {written}.")
        if args.json:
            clusters, applies = embedding.clusters, layout.settings.applies
            sizes = zip(clusters.of_nodes.names, clusters.sizes.tolist(), strict=True)
            report |= {
                "run": index + 1,
                "nodes": len(layout.nodes),
                "method": layout.method.lower(),
                "settings": {name: value for name, value in layout.settings if applies(name)},
                "trust": embedding.trust.share,
                "clusters": dict(sizes),
            }
    if args.json:
        print_json(report, notes)
    else:
        print("\n".join(messages))
