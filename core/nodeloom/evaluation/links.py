"""Link prediction and reconstruction, for edges and for hyperedges."""

from collections.abc import Generator, Sequence
from dataclasses import replace

from nodeloom.errors import SettingsError
from nodeloom.evaluation.completion import CompletionEvaluator
from nodeloom.evaluation.full_ranking import FilteredEvaluator
from nodeloom.evaluation.link_classification import EdgeAucEvaluator, HyperedgeAucEvaluator
from nodeloom.evaluation.link_ranking import RankEvaluator
from nodeloom.evaluation.link_splits import Holdout, LinkSplitConfig
from nodeloom.evaluation.loop import Candidate, evaluate, resolve_settings, weighted_as_by_all
from nodeloom.evaluation.results import AucResults, LinkResults
from nodeloom.network.network import Network
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import TaskProgress
from nodeloom.utils.text import count, excerpt


def evaluate_links(
    network: Network, candidates: Sequence[Candidate], config: LinkSplitConfig | None = None
) -> Generator[TaskProgress, None, LinkResults | AucResults]:
    """Evaluate `candidates` on held-out edges (by rank) or hyperedges (by AUC and rank).

    An existing run is retrained without the test rows, unless those come from `config.test`. Stop
    iterating to cancel.
    """
    config = config or LinkSplitConfig()
    network, candidates, notes = _on_one_part(network, candidates, config)
    network, config = _testable(network, candidates, config)
    yield TaskProgress(0, "Choosing the test rows")
    holdout, is_filtered = config.split(network), config.protocol == "filtered"
    holdout = replace(holdout, notes=(*notes, *holdout.notes))
    if network.kind == "hyper":
        completer = CompletionEvaluator(holdout, config.seed, is_filtered)
        return (yield from evaluate(completer, candidates))
    ranker = FilteredEvaluator(holdout) if is_filtered else RankEvaluator(holdout, config.seed)
    return (yield from evaluate(ranker, candidates))


def reconstruct(
    network: Network, candidates: Sequence[Candidate], seed: int = 0
) -> Generator[TaskProgress, None, AucResults]:
    """Evaluate how well `candidates` separate their own training rows from negatives, by AUC."""
    config = LinkSplitConfig(seed=seed)
    network, candidates, notes = _on_one_part(network, candidates, config)
    network, _ = _testable(network, candidates, config)
    yield TaskProgress(0, "Drawing negatives")
    holdout = Holdout(training=network, test=network, notes=tuple(notes))
    if network.kind == "hyper":
        return (yield from evaluate(HyperedgeAucEvaluator(holdout, seed), candidates))
    return (yield from evaluate(EdgeAucEvaluator(holdout, seed), candidates))


def _on_one_part(
    network: Network, candidates: Sequence[Candidate], config: LinkSplitConfig
) -> tuple[Network, Sequence[Candidate], list[Note]]:
    """Return the one network that the candidates are tested on, those that suit it, and notes.

    That is the whole network, or if all candidates are on parts, the last one's part.
    """
    parts = [candidate.part for candidate in candidates]
    if not any(parts):
        return network, candidates, []
    part = parts[-1] if all(parts) else None
    suited, notes = [], []
    for candidate in candidates:
        if (candidate.part and candidate.part.checksum) == (part and part.checksum):
            suited.append(candidate)
        else:
            text = (
                f"The run {excerpt(candidate.name)} is not evaluated: it is on another part of the "
                "network, whose test links would differ. Evaluate it by itself."
            )
            notes.append(Note("run-not-evaluated", text))
    if part is None:
        return network, suited, notes
    if config.test is not None or config.filters:
        raise SettingsError(
            "A run on a part is tested on links that are held out from that part. Leave out the "
            "test file, or evaluate a run on the whole."
        )
    text = f"Tested within {part.title or 'the part'}: {count(part.n_nodes, 'node')}."
    local = [replace(one, record=one.record and one.record.local(), part=None) for one in suited]
    return part.for_training(network), local, [Note("tested-on-part", text), *notes]


def _testable(
    network: Network, candidates: Sequence[Candidate], config: LinkSplitConfig
) -> tuple[Network, LinkSplitConfig]:
    """Settle the weights first, so that no edge is tested which every model drops."""
    if network.n_edges == 0 and config.test is None:
        raise SettingsError("The network has no edges to test on. Open or import it with some.")
    resolved = resolve_settings(candidates, network)
    test = config.test and weighted_as_by_all(config.test, resolved)
    return weighted_as_by_all(network, resolved), replace(config, test=test)
