"""`nodeloom train`."""

import json
import time
from argparse import Namespace

from tqdm import tqdm

from nodeloom.errors import SettingsError
from nodeloom.exporters.export import Export
from nodeloom.models.registry import find_model
from nodeloom.readers.files import read_files
from nodeloom.run import Run
from nodeloom.training.progress import Progress
from nodeloom.wording import count, excerpt
from nodeloom_app.cli.reading import print_notes, read_options


def run(args: Namespace) -> None:
    settings = _settings(args)
    find_model(args.model).settings.parse(settings)

    started = time.perf_counter()
    network = read_files(args.files, args.labels, read_options(args))
    read_at = time.perf_counter()
    print_notes(network.notes)
    exports = [Export(network, path) for path in args.out]

    training = Run(network, args.model, **settings)
    print_notes(training.notes)
    last = _train_with_bar(training)
    vectors = training.embedding().vectors
    trained_at = time.perf_counter()

    for export in exports:
        with tqdm(desc=export.path.name, total=1, delay=1, bar_format="{l_bar}{bar}|") as bar:
            for share in export.write(vectors):
                bar.update(share - bar.n)
        print_notes(export.notes)
    seconds = {
        "read": read_at - started,
        "train": trained_at - read_at,
        "export": time.perf_counter() - trained_at,
    }
    if args.json:
        report = {
            "model": training.model.name,
            "nodes": network.n_nodes,
            "edges": network.n_edges,
            "dim": vectors.shape[1],
            "samples": last.done,
            "device": training.device.kind,
            "losses": dict(last.losses),
            "seconds": seconds,
            "settings": training.settings.model_dump(),
            "out": [str(path) for path in args.out],
            "notes": [*network.notes, *training.notes, *(n for e in exports for n in e.notes)],
        }
        print(json.dumps(report))
    else:
        print(
            f"Trained {count(network.n_nodes, 'vector')} of dimension {vectors.shape[1]} in "
            f"{seconds['train']:.1f} s. Wrote {', '.join(map(str, args.out))}."
        )


def _settings(args: Namespace) -> dict[str, str]:
    flags = {name: getattr(args, name) for name in ("dim", "seed", "threads", "device")}
    settings = {name: value for name, value in flags.items() if value is not None}
    for assignment in args.set:
        key, equals, value = assignment.partition("=")
        name = key.strip().lower().replace("-", "_")
        if not equals:
            raise SettingsError(f"--set {excerpt(assignment)} has no value. Write --set KEY=VALUE.")
        if settings.setdefault(name, value) != value:
            raise SettingsError(f"{name} is set to both {settings[name]} and {value}. Keep one.")
    return settings


def _train_with_bar(training: Run) -> Progress:
    title = f"{training.model.title} on {training.device.title}"
    with tqdm(desc=title, unit_scale=True, mininterval=0.2) as bar:
        for progress in training.train():
            bar.total, bar.unit = progress.total, f" {progress.unit}s"
            bar.set_postfix_str(f"loss {sum(progress.losses.values()):.3f}", refresh=False)
            bar.update(progress.done - bar.n)
    return progress
