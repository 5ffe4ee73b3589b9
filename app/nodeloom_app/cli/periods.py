"""`nodeloom train --periods`: a run for each period, and the nodes that moved most."""

import time
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from nodeloom.explore.movement import Periods
from nodeloom.exporters.tables import check_table_path
from nodeloom.network.part import Part
from nodeloom.network.periods import cut_periods
from nodeloom.project.data import SUFFIX
from nodeloom.project.project import Project
from nodeloom.project.replacing import RunRecipe
from nodeloom.projection.umap_layout import umap_layout
from nodeloom.runs.periods import map_periods, train_periods
from nodeloom.runs.progress_writer import ProgressWriter
from nodeloom.utils.text import count
from nodeloom_app.cli.console import print_columns, print_notes, show_progress
from nodeloom_app.cli.outputs import Outputs

_N_LISTED = 10


def run_periods(
    args: Namespace,
    project: Project,
    within: Part | None,
    recipe: RunRecipe,
    settings: Mapping[str, object],
    writer: ProgressWriter,
) -> None:
    """A project gets all runs. Any other output becomes a numbered file for each period."""
    network, started = project.network, time.perf_counter()
    cutting = cut_periods(network, None if args.periods == "auto" else args.periods, within)
    print_notes(cutting.notes)
    projects = [path for path in args.out if path.suffix.lower() == SUFFIX]
    exports = [path for path in args.out if path not in projects]
    outputs = Outputs(network, _with_paths(args, projects, format=None if exports else args.format))
    outputs.prepare(project, [replace(recipe, part=part.title) for part in cutting.parts])
    numbers = [f"{n:0{len(str(len(cutting.parts)))}}" for n in range(1, len(cutting.parts) + 1)]
    numbered = [[path.with_stem(f"{path.stem}-{n}") for path in exports] for n in numbers]
    of_periods = [Outputs(network, _with_paths(args, paths)) for paths in numbered if paths]
    if args.movers_out:
        check_table_path(args.movers_out, network.files, network)

    training = train_periods(network, cutting, recipe.model, settings, train=writer.follow)
    records = show_progress("Training", training)
    writer.announce("Writing the result")
    if any(files.needs_map for files in (outputs, *of_periods)):
        records = show_progress("Mapping", map_periods(records, umap_layout))
    project.runs += records
    periods, seconds = project.periods(), time.perf_counter() - started
    print_notes(note for note in periods.notes if note not in cutting.notes)
    outputs.save(project)
    for files, embedding in zip(of_periods, periods.embeddings(), strict=False):
        files.export(embedding)
        outputs.written += files.written
        outputs.notes += files.notes
    if args.movers_out:
        print_notes(show_progress(args.movers_out.name, periods.write_movers(args.movers_out)))
        outputs.written.append(str(args.movers_out))
    writer.set_result(Path(outputs.written[0]))
    report = {
        "model": records[0].model,
        "periods": [part.summary() for part in cutting.parts],
        "movers": report_movers(periods, args.json),
        "seconds": {"train": seconds},
    }
    summary = f"Trained {count(len(records), 'period')} in {seconds:.1f} s."
    outputs.finish(summary, report, [*network.notes, *periods.notes])


def report_movers(periods: Periods, is_quiet: bool) -> list[dict[str, object]]:
    """Return the nodes that moved most, and print them unless `is_quiet`."""
    table = periods.movers(_N_LISTED)
    if not is_quiet:
        rows = [
            [f"{cell:.2f}" if isinstance(cell, float) else cell or "" for cell in row]
            for row in table.rows()
        ]
        print_columns([table.columns, *rows], n_texts=table.width)
    return table.to_dicts()


def _with_paths(args: Namespace, paths: list[Path], **others: object) -> Namespace:
    return Namespace(**vars(args) | {"out": paths} | others)
