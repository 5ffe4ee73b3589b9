"""`nodeloom train`, with its checkpoints, interruption and resuming."""

import hashlib
import itertools
import signal
import time
from argparse import Namespace
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from tqdm import tqdm

from nodeloom.auto.leaderboard import AUTO, Leaderboard
from nodeloom.errors import ExportError, OverwriteError, ProjectError, SettingsError
from nodeloom.models.registry import find_model
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.project.checkpoints import Checkpoints
from nodeloom.project.data import SUFFIX, is_project
from nodeloom.project.project import Project, open_files, resolve_vectors
from nodeloom.project.recovery import find_orphaned_stores, upsert_run
from nodeloom.project.replacing import RunRecipe
from nodeloom.runs.progress_writer import ProgressWriter
from nodeloom.runs.record import machine_settings, model_settings
from nodeloom.runs.run import RankerProgress, Run, training_part
from nodeloom.utils.text import count
from nodeloom_app.cli.arguments import given_settings, read_options
from nodeloom_app.cli.auto import follow_search, print_leaderboard
from nodeloom_app.cli.console import print_notes, reading_bar
from nodeloom_app.cli.filter import given_part
from nodeloom_app.cli.outputs import Outputs
from nodeloom_app.cli.periods import run_periods
from nodeloom_app.cli.progress import progress_writer
from nodeloom_app.log import user_folder


def run(args: Namespace) -> None:
    with progress_writer(args) as writer:
        _train(args, writer)


def _train(args: Namespace, writer: ProgressWriter) -> None:
    settings, model = given_settings(args), (args.model or "line").lower()
    _check_flags(args, model)
    if model == AUTO:
        chosen = model_settings(settings) | {"task": args.task, "budget": args.budget}
    else:
        parsed = find_model(model).settings.parse(settings)
        chosen = model_settings(parsed.model_dump(exclude_defaults=True))

    started = time.perf_counter()
    writer.announce("Reading the network")
    with reading_bar() as watch:
        project = open_files(args.files, args.labels, read_options(args), watch=watch)
    network, read_at = project.network, time.perf_counter()
    print_notes(network.notes)
    writer.announce("Setting the model up")
    part = given_part(args, project)
    recipe = RunRecipe(model, chosen, None, part.title if part else None)
    if args.periods is not None:
        run_periods(args, project, part, recipe, settings, writer)
        return
    outputs = Outputs(network, args, args.init)

    with _checkpoints_for(args, recipe) as checkpoints:
        # A run that is resumed from the project replaces its earlier state, and adds no new run.
        adds_run = not args.resume or checkpoints.fraction_done is not None
        if model == AUTO and not args.resume:
            outputs.prepare(project, [recipe])
            writer.announce("Searching for the best model")
            training, board = _search(args, training_part(network, part), settings)
            training.lift(network, part)
        else:
            training, board = _begin(args, project, checkpoints, model, part, settings), None
            outputs.prepare(project, [RunRecipe.of(training)] if adds_run else [])
        outputs.check_relations(training.model)
        print_notes(training.notes)
        with _Interruption() as interruption:
            _train_with_bar(training, checkpoints, interruption, writer)
        if not training.finished:
            _save_unfinished(project, training, checkpoints, outputs)
            raise KeyboardInterrupt
        writer.announce("Writing the result")
        try:
            if outputs.projects:
                # Only a project needs all parameters, which may have to be copied from a GPU.
                project.runs, index = upsert_run(project.runs, training.final_record())
                embedding = project.embedding(index + 1)
            else:
                embedding = training.embedding()
            dim, trained_at = embedding.vectors.shape[1], time.perf_counter()
            outputs.save(project)
            # `outputs` has checked --init by its path, so a copy of that file may be replaced.
            outputs.export(replace(embedding, origin=None))
        except OverwriteError:
            # If a project was written, the run is safe in it.
            if not (outputs.written and outputs.projects):
                print_notes([_rescue(project, training, checkpoints, args.out[0])])
            raise
        # A full disk at the very end must not cost the training.
        except (KeyboardInterrupt, ExportError, MemoryError):
            print_notes([_checkpoint_and_advise(training, checkpoints)])
            raise
    writer.set_result(Path(outputs.written[0]))
    last = training.history[-1]
    seconds = {
        "read": read_at - started,
        "train": trained_at - read_at,
        "export": time.perf_counter() - trained_at,
    }
    part = training.seen.part
    n_nodes = part.n_nodes if part else network.n_nodes
    report = {
        "model": training.model.name,
        "nodes": n_nodes,
        "edges": part.n_edges if part else network.n_edges,
        "dim": dim,
        "samples": last.done,
        "device": training.device.kind,
        "losses": dict(last.losses),
        "seconds": seconds,
        "settings": training.settings.model_dump(),
        "init": training.origin and training.origin.name,
        "part": part and part.title,
    }
    if board:
        report |= {"task": board.goal, "leaderboard": board.rows()}
        if board.entries and not args.json:
            print_leaderboard(board)
    vectors = f"{count(n_nodes, 'vector')} of dimension {dim}" + (
        f" for {part.title}" if part else ""
    )
    summary = f"Trained {vectors} in {seconds['train']:.1f} s."
    outputs.finish(summary, report, [*network.notes, *training.notes])


def _check_flags(args: Namespace, model: str) -> None:
    if args.run is not None and not (args.resume or args.init or args.where or args.saved_filter):
        raise SettingsError(
            "--run picks the run to go on with, start from or filter by. Add --resume, --init or "
            "--where, or leave it out."
        )
    if model != AUTO and (args.task or args.budget):
        raise SettingsError(
            "--task and --budget are for --model auto. Add that, or leave them out."
        )
    if model == AUTO and (args.init or args.relations_out):
        raise SettingsError(
            "--init and --relations-out suit only some models, and auto may choose any. Name one."
        )
    if args.periods is None and args.movers_out:
        raise SettingsError("--movers-out compares periods. Add --periods, or leave it out.")
    if args.periods is not None and (args.resume or args.init or args.relations_out):
        raise SettingsError(
            "--resume, --init and --relations-out are for a single run, not for --periods. "
            "Leave them out."
        )


def _search(
    args: Namespace, network: Network, settings: Mapping[str, object]
) -> tuple[Run, Leaderboard]:
    """Return the winner, yet to be trained. Ctrl+C ends the search with the best so far."""
    from nodeloom.auto.search import Search

    search = Search(network, args.task, args.budget, **settings)
    with _Interruption() as interruption:
        follow_search(search.trials(), lambda: interruption.requested)
    if interruption.requested:
        print_notes(["The search is stopped, and its best is trained. Ctrl+C stops that too."])
    return search.winner(), search.leaderboard


def _begin(
    args: Namespace,
    project: Project,
    checkpoints: Checkpoints,
    model: str,
    part: Part | None,
    settings: Mapping[str, object],
) -> Run:
    """Return a new run, or with --resume one from this command's checkpoint or else the project."""
    where = machine_settings(settings)
    fraction = checkpoints.fraction_done
    if not args.resume:
        if fraction is not None:
            print_notes(
                [f"This command got to {fraction:.0%} before; --resume goes on from there."]
            )
        init = args.init and resolve_vectors(args.init, args.run)
        return Run(project.network, model, init, part, **settings)
    if resumed := checkpoints.resume(project.network, **where):
        print_notes([f"Going on from the checkpoint at {fraction or 0:.0%}."])
        return resumed
    if args.init or not any(map(is_project, args.files)):
        raise ProjectError(
            "There is no checkpoint of this command. Give the same files, model, settings and "
            "--out as before, or leave --resume out to train from the start."
        )
    if args.model or part or settings != where:
        raise SettingsError(
            "A run goes on with its own model, settings and part. With --resume, give only "
            "--device and --threads."
        )
    return project.resume(args.run, **where)


def _train_with_bar(
    training: Run, checkpoints: Checkpoints, interruption: "_Interruption", writer: ProgressWriter
) -> None:
    if training.finished and checkpoints.fraction_done == 1:
        # Training had ended, and only the writing was interrupted.
        return
    title = f"{training.model.title} on {training.device.title}"
    done = training.history[-1].done if training.history else 0
    with tqdm(desc=title, unit_scale=True, mininterval=0.2, miniters=0, initial=done) as bar:
        for progress in writer.follow(training, checkpoints.train(training)):
            bar.total, bar.unit = progress.total, f" {progress.unit}s"
            status = f"loss {sum(progress.losses.values()):.3f}"
            if isinstance(progress, RankerProgress):
                status = f"learning the link ranker: {progress.learned:.0%}"
            bar.set_postfix_str(status, refresh=False)
            bar.update(progress.done - bar.n)
            if interruption.requested:
                break


def _rescue(project: Project, training: Run, checkpoints: Checkpoints, beside: Path) -> str:
    """Save a finished run whose destination changed during training, and say where."""
    project.runs, index = upsert_run(project.runs, training.final_record())
    names = (f"{beside.stem}-rescued-{number}{SUFFIX}" for number in itertools.count(1))
    path = next(path for path in map(beside.with_name, names) if not path.exists())
    with suppress(ExportError):
        project.save(path)
        return f"The training is not lost: it is run {index + 1} of {path}."
    return _checkpoint_and_advise(training, checkpoints)


def _save_unfinished(
    project: Project, training: Run, checkpoints: Checkpoints, outputs: Outputs
) -> None:
    """Write a checkpoint, and save the project too unless that would replace other work."""
    print_notes([_checkpoint_and_advise(training, checkpoints)])
    inputs = {file.resolve() for file in project.network.files}
    if outputs.projects and all(p.resolve() in inputs or not p.exists() for p in outputs.projects):
        project.runs, index = upsert_run(project.runs, training.final_record())
        outputs.save(project)
        # After a merge, the run's number in the file may differ.
        place = "in" if outputs.notes else f"as run {index + 1} of"
        print_notes([f"It is also saved as it stands, {place} {outputs.written[0]}."])


class _Interruption:
    """Defers the first Ctrl+C or SIGTERM in its block, by only setting `requested`."""

    def __enter__(self) -> Self:
        self.requested = False
        self._handlers = {
            number: signal.signal(number, self._defer) for number in (signal.SIGINT, signal.SIGTERM)
        }
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _defer(self, *_: object) -> None:
        self.requested = True
        self.__exit__()


def _checkpoints_for(args: Namespace, recipe: RunRecipe) -> Checkpoints:
    """Return the checkpoints that belong to a command's files, recipe and outputs."""
    root = user_folder("state") / "commands"
    groups = [args.files, args.out, *([[args.init]] if args.init else [])]
    paths = [sorted(str(path.resolve()) for path in group) for group in groups]
    identity = [paths, recipe.model, recipe.settings, args.run, *filter(None, [recipe.part])]
    name = hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
    # Listing the other stores deletes those that have expired.
    list(find_orphaned_stores(root, spare=root / name))
    return Checkpoints(root / name, lambda text: print_notes([text]))


def _checkpoint_and_advise(run: Run, checkpoints: Checkpoints) -> str:
    """Write a checkpoint, and say what the user can do with it."""
    stopped = f"Stopped at {int(100 * run.fraction)}%"
    if checkpoints.write(run):
        return f"{stopped}. To go on from there, run the same command with --resume."
    return f"{stopped}, and no checkpoint could be written."
