"""`nodeloom map`."""

import json
from argparse import Namespace

from nodeloom.errors import SettingsError
from nodeloom.exporters.atomic import check_destination
from nodeloom.project.project import Project
from nodeloom.projection.settings import MapSettings
from nodeloom.wording import count
from nodeloom_app.cli.map_arguments import PICTURE_FLAGS
from nodeloom_app.cli.reading import print_notes
from nodeloom_app.cli.settings import given_settings
from nodeloom_app.pictures import check_map, write_map_file


def run(args: Namespace) -> None:
    settings = given_settings(args)
    if args.method and settings.setdefault("method", args.method) != args.method:
        raise SettingsError("--method and --set method differ. Keep one.")
    MapSettings.parse(settings)
    project = Project.open(args.project)
    index, network = project.index(args.run), project.network
    flags = {name: value for name in PICTURE_FLAGS if (value := getattr(args, name)) is not None}
    picture = check_map(network, args.out, flags)
    for path in args.out:
        check_destination(path, [args.project])

    embedding = project.embedding(args.run, args.space).mapped(**settings)
    notes = [note for path in args.out for note in write_map_file(embedding, path, picture)]
    print_notes(notes)
    frame, written = embedding.frame, list(map(str, args.out))
    assert frame
    if args.json:
        used = {name: value for name, value in frame.settings if frame.settings.applies(name)}
        report = {"run": index + 1, "nodes": network.n_nodes, "method": frame.method.lower()}
        found = {"trust": embedding.trust.share, "clusters": embedding.clusters.of_nodes.counts()}
        print(json.dumps(report | found | {"settings": used, "out": written, "notes": notes}))
    else:
        nodes = count(network.n_nodes, "node")
        print(f"Wrote the {frame.method} map of {nodes} to {', '.join(written)}.")
