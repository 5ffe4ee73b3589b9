"""`nodeloom train` as one of torchrun's workers. Worker 0 reads, writes and prints."""

import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from nodeloom.auto.leaderboard import AUTO
from nodeloom.distributed.support import check_supported, one_worker_only
from nodeloom.errors import DivergedError, SettingsError
from nodeloom.models.registry import find_model
from nodeloom.network.network import Network
from nodeloom.project.data import SUFFIX
from nodeloom.project.project import Project, open_files
from nodeloom.project.recovery import upsert_run
from nodeloom.project.replacing import RunRecipe
from nodeloom.projection.layout import sample_order
from nodeloom.runs.progress_files import MAX_NODES, SampledNodes
from nodeloom.runs.progress_writer import ProgressWriter
from nodeloom.runs.record import RunRecord, model_settings
from nodeloom.utils.text import count, memory_size
from nodeloom_app.cli.arguments import given_settings, read_options
from nodeloom_app.cli.console import print_notes
from nodeloom_app.cli.outputs import Outputs
from nodeloom_app.cli.progress import progress_writer

# Imported where they are used, so that a refusal need not wait for torch.
if TYPE_CHECKING:
    from nodeloom.distributed.run import DistributedRun
    from nodeloom.distributed.team import Team

_ONE_WORKER_FLAGS = (
    *("init", "run", "periods", "movers_out", "task", "budget", "where", "edges_where"),
    *("around", "steps", "largest_component", "keep_isolated", "saved_filter"),
)


@dataclass(frozen=True)
class _Files:
    project: Project
    outputs: Outputs


def run(args: Namespace) -> None:
    settings, name = given_settings(args), (args.model or "line").lower()
    _check_flags(args, name)
    given = check_supported(find_model(name), settings)
    recipe = RunRecipe(name, model_settings(given.model_dump(exclude_defaults=True)), None, None)

    from nodeloom.distributed.folder import SharedFolder
    from nodeloom.distributed.run import DistributedRun
    from nodeloom.distributed.team import join_team

    folder, is_settled = SharedFolder(args.out[0]), False
    with join_team(given.device, given.threads) as team, ExitStack() as stack:
        try:
            with folder.as_training_error():
                writer = team.first(lambda: stack.enter_context(progress_writer(args)))
                writer = writer or ProgressWriter(None, "", print)
                start = partial(DistributedRun, team, folder, model=name, settings=settings)
                _train(args, team, start, writer, recipe)
            is_settled = True
        except DivergedError:
            # Going on from a checkpoint would only diverge again.
            is_settled = True
            raise
        finally:
            folder.release(keep_checkpoint=not is_settled)


def _check_flags(args: Namespace, model: str) -> None:
    if model == AUTO:
        raise one_worker_only("--model auto")
    if args.resume:
        raise SettingsError(
            "Several workers go on from their checkpoint by themselves, and a project's run goes "
            "on with one worker. Leave out --resume, or start it without torchrun."
        )
    for flag in _ONE_WORKER_FLAGS:
        value = getattr(args, flag)
        if value is not None and value is not False and value != []:
            raise one_worker_only(f"A run with --{flag.replace('_', '-')}")


def _train(
    args: Namespace,
    team: "Team",
    start: Callable[[Network | None], "DistributedRun"],
    writer: ProgressWriter,
    recipe: RunRecipe,
) -> None:
    started = time.perf_counter()
    writer.announce("Reading the network")
    files = team.first(partial(_read, args, recipe))
    read_at = time.perf_counter()
    writer.announce("Cutting the network into partitions")
    training = start(files.project.network if files else None)
    if files:
        print_notes(training.notes)
        if training.history:
            print_notes([f"Going on from the checkpoint at {training.history[-1].fraction:.0%}."])
    _train_with_bar(training, files, writer, has_map=args.progress is not None)
    writer.announce("Finishing the vectors")
    record = training.finish(resumable=any(path.suffix.lower() == SUFFIX for path in args.out))
    trained_at, n_bytes = time.perf_counter(), int(team.sum(np.array([team.bytes_sent]))[0])
    writer.announce("Writing the result")
    team.first(lambda: _write(files, record) if files and record else None)
    if not (files and record):
        return
    writer.set_result(Path(files.outputs.written[0]))
    network, last, dim = files.project.network, record.history[-1], training.settings.dim
    seconds = {
        "read": read_at - started,
        "train": trained_at - read_at,
        "export": time.perf_counter() - trained_at,
    }
    report = {
        "model": record.model,
        "nodes": network.n_nodes,
        "edges": network.n_edges,
        "dim": dim,
        "samples": last.done,
        "device": team.device.kind,
        "losses": dict(last.losses),
        "seconds": seconds,
        "settings": record.settings,
        "init": None,
        "part": None,
        "workers": team.size,
        "bytes_exchanged": n_bytes,
    }
    summary = (
        f"Trained {count(network.n_nodes, 'vector')} of dimension {dim} in {seconds['train']:.1f} s"
        f", on {team.size} workers that exchanged {memory_size(n_bytes)}."
    )
    files.outputs.finish(summary, report, [*network.notes, *training.notes])


def _read(args: Namespace, recipe: RunRecipe) -> _Files:
    project = open_files(args.files, args.labels, read_options(args))
    print_notes(project.network.notes)
    outputs = Outputs(project.network, args)
    outputs.prepare(project, [recipe])
    outputs.check_relations(find_model(recipe.model))
    return _Files(project, outputs)


def _train_with_bar(
    training: "DistributedRun", files: _Files | None, writer: ProgressWriter, has_map: bool
) -> None:
    title, rows = f"{training.model.title} on {training.device_title}", None
    if files and has_map:
        network = files.project.network
        rows = sample_order(network.n_nodes, None)[:MAX_NODES].copy()
        writer.begin(title, SampledNodes.of(network.nodes, rows, network.n_nodes), training.history)
    done = training.history[-1].done if training.history else 0
    with tqdm(desc=title, unit=" samples", unit_scale=True, initial=done, disable=not files) as bar:
        for progress in training.train():
            writer.report(progress)
            bar.total = progress.total
            bar.set_postfix_str(f"loss {sum(progress.losses.values()):.3f}", refresh=False)
            bar.update(progress.done - bar.n)
            is_last = progress.done == progress.total
            if has_map:
                vectors = training.preview(rows if is_last or writer.sample_is_due else None)
                if vectors is not None:
                    writer.sample(vectors.copy, is_last)


def _write(files: _Files, record: RunRecord) -> None:
    project, outputs = files.project, files.outputs
    if outputs.projects:
        project.runs, _ = upsert_run(project.runs, record)
        outputs.save(project)
    outputs.export(record.embedding(project.network))
