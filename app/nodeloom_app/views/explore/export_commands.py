"""The commands that export a run's predictions and its relation vectors."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from nodeloom.models.registry import MODELS
from nodeloom_app.state.files.exports import LinkQuery, write_labels, write_links, write_relations
from nodeloom_app.state.operations import Operations
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.commands import Command
from nodeloom_app.views.common.dialogs import ask_to_export, ask_to_write

_TABLES = {"CSV (*.csv)": ".csv", "TSV (*.tsv)": ".tsv"}
_WITHOUT_EVIDENCE = {"CSV without the evidence, which is faster (*.csv)": ".csv"}


def export_commands(window: QWidget, workspace: Workspace, operations: Operations) -> list[Command]:
    def ask(what: str, filters: dict[str, str], then: Callable[[Path, str], None]) -> None:
        stem = workspace.default_path(f"-predicted-{what}")
        ask_to_write(window, f"Export predicted {what}", stem, filters, {".csv", ".tsv"}, then)

    def links(query: LinkQuery) -> None:
        def write(path: Path, name_filter: str) -> None:
            explain = name_filter not in _WITHOUT_EVIDENCE
            operations.export_from_run(partial(write_links, query=query, explain=explain), path)

        is_hyper = workspace.document and workspace.document.network.kind == "hyper"
        ask("members" if is_hyper else "links", _TABLES | _WITHOUT_EVIDENCE, write)

    def selected_links() -> None:
        """Export what the inspector lists for one node, or else the links of all selected."""
        network, shown = workspace.recommender.network, workspace.recommender.links
        query = LinkQuery(workspace.selection.nodes)
        if network and shown and shown.relations:
            relation = network.relation_names[shown.relation] if network.relations else None
            query = LinkQuery(query.rows, relation, shown.side)
        links(query)

    def labels() -> None:
        ask("labels", _TABLES, lambda path, _: operations.export_from_run(write_labels, path))

    def relations() -> None:
        def write(path: Path, format: str | None) -> None:
            operations.export_from_run(partial(write_relations, format=format), path)

        stem = workspace.default_path("-relations")
        ask_to_export(window, stem, write, "Export relation vectors", with_maps=False)

    def has_relation_vectors() -> object:
        record, document = workspace.trainer.result, workspace.document
        model = MODELS.get(record.model) if record and workspace.can_export else None
        return model and model.relation_vectors and document and document.network.relations

    no_edges = operations.why_no_edges
    # fmt: off
    return [
        Command("export relations", "File", "Export relation vectors…", relations, "", "",
                has_relation_vectors, "export"),
        Command("export links", "File", "Export predicted links…", partial(links, LinkQuery()),
                "", "", lambda: workspace.can_export, "export", reason=no_edges),
        Command("export labels", "File", "Export predicted labels…", labels, "", "",
                lambda: workspace.can_export and workspace.predictor.predictions, "export"),
        Command("export selected links", "Selection", "Export their predicted links…",
                selected_links, "", "",
                lambda: workspace.can_export and len(workspace.selection.nodes), "use",
                reason=no_edges),
    ]
    # fmt: on
