"""The evaluations as their panels set them up. They import late, on the worker's thread."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from nodeloom.network.network import Network
from nodeloom.stages import following
from nodeloom_app.state.evaluator import Measure
from nodeloom_app.workers.job import report

if TYPE_CHECKING:
    from nodeloom.evaluation.candidates import Candidate
    from nodeloom.evaluation.link_results import LinkResults
    from nodeloom.evaluation.results import Classification
    from nodeloom.evaluation.roc import AucResults


def measure_classes(shares: str, repeats: str) -> "Measure[Classification]":
    def measure(network: Network, candidates: "list[Candidate]") -> "Classification":
        from nodeloom.evaluation.classify import classify
        from nodeloom.evaluation.splits import Protocol

        return following(classify(network, candidates, Protocol.parse(shares, repeats)), report)

    return measure


def measure_reconstruction(network: Network, candidates: "list[Candidate]") -> "AucResults":
    from nodeloom.evaluation.telling import reconstruct

    return following(reconstruct(network, candidates), report)


def measure_links(
    share: str, by_time: bool, test: Sequence[Path]
) -> "Measure[LinkResults | AucResults]":
    def measure(network: Network, candidates: "list[Candidate]") -> "LinkResults | AucResults":
        from nodeloom.evaluation.links import LinkProtocol, evaluate_links
        from nodeloom.linking.more import read_test
        from nodeloom.readers.files import read_files

        if not test:
            protocol = LinkProtocol.parse(share, by_time=by_time)
            return following(evaluate_links(network, candidates, protocol), report)
        edges = read_test(network, lambda options: read_files(test, None, options))
        result = following(evaluate_links(network, candidates, LinkProtocol(test=edges)), report)
        return replace(result, notes=(*edges.notes, *result.notes))

    return measure
