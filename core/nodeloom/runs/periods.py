"""Training through time: a run for each period, each started from the last, with aligned maps."""

from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import replace

import numpy as np

from nodeloom.errors import NodeloomError, NoWarmStartError, SettingsError
from nodeloom.models.registry import MODELS, find_model
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.network.periods import Cutting
from nodeloom.projection.layout import (
    Layout,
    UmapFunction,
    complete_layout,
    compute_layout,
)
from nodeloom.projection.refinement import refine_layout
from nodeloom.projection.settings import DEFAULTS, MapSettings
from nodeloom.projection.umap_layout import MIN_POINTS
from nodeloom.runs.record import Offload, RunRecord, keep_in_memory
from nodeloom.runs.run import Run
from nodeloom.utils.devices import usable_cores
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import scaled

_COLD_START = Note(
    "period-cold-start",
    "A period starts at random where the model cannot start from vectors, or it shares no node "
    "with the period before.",
)


def train_periods(
    network: Network,
    cutting: Cutting,
    model: str,
    settings: Mapping[str, object],
    offload: Offload = keep_in_memory,
    train: Callable[[Run], Iterable[object]] = Run.train,
) -> Generator[float, None, list[RunRecord]]:
    """Train a run on each period in turn, yielding the fraction done."""
    if model.lower() == "auto" and model not in MODELS:
        raise SettingsError("All periods need one model, and auto may choose any. Name one.")
    given = find_model(model).settings.parse(settings)
    # A small period must not choose a small dimension for all that follow.
    settings = {**settings, "dim": given.resolved(network).dim}
    records: list[RunRecord] = []
    for at, part in enumerate(cutting.parts):
        try:
            run = _begin(network, part, model, settings, records[-1] if records else None)
            run.chosen = given.model_dump(exclude_defaults=True)
            for _ in train(run):
                yield (at + run.fraction) / len(cutting.parts)
            # That a period starts from the last needs no note.
            notes = tuple(note for note in run.notes if note.code != "warm-started")
            run.notes = notes if records else (*cutting.notes, *notes)
            records.append(offload(run.final_record()))
        except NodeloomError as error:
            error.args = (f"In the period {part.title}: {error}",)
            raise
    return records


def _begin(
    network: Network, part: Part, model: str, settings: Mapping[str, object], last: RunRecord | None
) -> Run:
    if last:
        try:
            return Run(network, model, last, part, **settings)
        except NoWarmStartError:
            pass
    run = Run(network, model, None, part, **settings)
    run.notes += (_COLD_START,) * bool(last)
    return run


def map_periods(
    records: list[RunRecord], umap: UmapFunction | None, settings: MapSettings = DEFAULTS
) -> Generator[float, None, list[RunRecord]]:
    """Give each run a map that departs from the one before only as far as its vectors demand."""
    layout, mapped = None, []
    for at, record in enumerate(records):
        work = _next_layout(record, layout, umap, settings)
        layout = yield from scaled(work, at / len(records), 1 / len(records))
        mapped.append(replace(record, map=layout))
    return mapped


def _next_layout(
    record: RunRecord, last: Layout | None, umap: UmapFunction | None, settings: MapSettings
) -> Generator[float, None, Layout]:
    assert record.part
    threads, has_vector = usable_cores(), record.has_vector
    vectors = record.snapshot.vectors(threads)
    stays = record.part.mask(len(vectors))[last.nodes] if last else np.empty(0, bool)
    if last and last.method == "UMAP" and stays.sum() >= max(MIN_POINTS, record.n_vectors / 2):
        # UMAP would shuffle whole groups. The refinement alone moves nodes to their new neighbours.
        start = replace(last, nodes=last.nodes[stays], positions=last.positions[stays])
        start = complete_layout(start, vectors, threads, has_vector)
    else:
        start = compute_layout(vectors, last, umap, True, threads, settings, has_vector=has_vector)
    return (yield from refine_layout(start, vectors, threads))
