"""`nodeloom train`."""

import json
import time
from argparse import Namespace

from tqdm import tqdm

from nodeloom.errors import SettingsError
from nodeloom.models.registry import find_model
from nodeloom.project.sources import open_files
from nodeloom.run import MACHINE_SETTINGS, Run
from nodeloom.training.progress import Progress
from nodeloom.wording import count
from nodeloom_app.cli.reading import print_notes, read_options
from nodeloom_app.cli.settings import given_settings
from nodeloom_app.cli.writing import Outputs


def run(args: Namespace) -> None:
    settings, model = given_settings(args), args.model or "line"
    find_model(model).settings.parse(settings)
    if args.resume and (args.model or settings.keys() - set(MACHINE_SETTINGS)):
        raise SettingsError(
            "A run goes on with its own model and settings. With --resume, give only --device "
            "and --threads."
        )
    if args.run is not None and not args.resume:
        raise SettingsError("--run picks the run that goes on. Add --resume, or leave it out.")

    started = time.perf_counter()
    project = open_files(args.files, args.labels, read_options(args))
    network, read_at = project.network, time.perf_counter()
    print_notes(network.notes)
    outputs = Outputs(network, args)

    training = (
        project.resume(args.run, **settings) if args.resume else Run(network, model, **settings)
    )
    print_notes(training.notes)
    last = _train_with_bar(training)
    if outputs.projects:
        # Only a project needs the copy of all parameters.
        index = project.index(args.run) if args.resume else len(project.runs)
        project.runs[index : index + 1] = [training.record()]
        embedding = project.embedding(index + 1)
    else:
        embedding = training.embedding()
    vectors, trained_at = embedding.vectors, time.perf_counter()

    outputs.save(project)
    outputs.export(embedding)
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
            "out": outputs.written,
            "notes": [*network.notes, *training.notes, *outputs.notes],
        }
        print(json.dumps(report))
    else:
        print(
            f"Trained {count(network.n_nodes, 'vector')} of dimension {vectors.shape[1]} in "
            f"{seconds['train']:.1f} s. Wrote {', '.join(outputs.written)}."
        )


def _train_with_bar(training: Run) -> Progress:
    title = f"{training.model.title} on {training.device.title}"
    with tqdm(desc=title, unit_scale=True, mininterval=0.2) as bar:
        for progress in training.train():
            bar.total, bar.unit = progress.total, f" {progress.unit}s"
            bar.set_postfix_str(f"loss {sum(progress.losses.values()):.3f}", refresh=False)
            bar.update(progress.done - bar.n)
    return progress
