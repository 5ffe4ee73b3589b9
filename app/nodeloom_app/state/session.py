"""What changes the open document: opening files, labelling, adding nodes, importing vectors."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QSignalBlocker, QTimer, Signal

from nodeloom.errors import ExportError, OverwriteError, SettingsError
from nodeloom.network.attributes import spoken_name
from nodeloom.project.project import Project
from nodeloom.projection.clusters import Clusters
from nodeloom.readers.options import ReadOptions
from nodeloom.runs.progress_reader import ProgressReader, progress_folder
from nodeloom.utils.text import count, excerpt
from nodeloom_app.state.controller import Notice, error_notice
from nodeloom_app.state.document import (
    Document,
    ExtraEdges,
    ImportedRuns,
    ImportPreview,
    InMemorySource,
    Source,
)
from nodeloom_app.state.files.task import TaskResult
from nodeloom_app.state.operations import Operations
from nodeloom_app.state.runs.trainer import Phase
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.workers.worker import Work, wait_for
from nodeloom_resources.examples import Example


class Session(QObject):
    """The root of one window's state. It creates the `workspace` and its `operations`."""

    # Unsaved work would be lost: the purpose, and what to call if the user agrees.
    discard_requested = Signal(str, object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.workspace = Workspace(self)
        self.operations = Operations(self.workspace)
        self._loader, self._task = self.workspace.loader, self.workspace.task
        self._train_when_open = self._is_discarding = False
        self._loader.loaded.connect(self._on_loaded)
        self._loader.labels_found.connect(self.add_labels)
        self._follower = self.workspace.follower
        self._follower.found.connect(self._on_progress_found)
        self._follower.document_changed.connect(self._replace_document)

    def open(self, source: Source, may_add: bool = False) -> None:
        """Open a source. An example trains at once; labels or vectors join the open network."""
        if len(source.paths) == 1 and (folder := progress_folder(source.paths[0])):
            self.follow(folder)
            return
        self._begin_reading()
        self._train_when_open = isinstance(source.origin, Example) and not source.labels
        old = None if self.workspace.is_following else self.workspace.document
        beside = old.network if old and source.origin != old.source.origin else None
        may_add = may_add and self.workspace.can_export and not (old and old.is_vectors_only)
        self._loader.read(source, beside, may_add)

    def follow(self, folder: Path) -> None:
        """Show the run that leaves its progress in `folder`, in place of the open document."""
        self._begin_reading()
        self._loader.cancel()
        self._follower.open(folder)

    def open_files(self, paths: Sequence[Path]) -> None:
        """Open files, by the recipe if one is among them."""
        recipe = next((path for path in paths if path.suffix.lower() == ".toml"), None)
        if recipe:
            self.load_recipe(recipe, [path for path in paths if path != recipe])
        else:
            self.open(Source(tuple(paths)), may_add=True)

    def load_recipe(self, path: Path, files: Sequence[Path] = ()) -> None:
        """Read `files` by a recipe, or else show the files in the window as it reads them."""
        try:
            options = ReadOptions.from_dict({"recipe": path})
        except SettingsError as error:
            self.workspace.notified.emit(error_notice(error))
            return
        if files:
            self.open(Source(tuple(files), options=options))
            return
        if not self._loader.preview and self.workspace.is_idle:
            self.choose_columns()
        if self._loader.preview:
            self._loader.update_preview(options)
        else:
            text = f"{path.name} is a recipe. Open it together with the files that it describes."
            self.workspace.notified.emit(Notice(text, True))

    def save_recipe(self, path: Path) -> None:
        """Write how the files on the import screen are read."""
        from nodeloom.exporters.recipes import save_recipe

        if document := self._loader.preview and self._loader.preview.document:
            try:
                save_recipe(document.network, path)
                notice = Notice(f"Saved the recipe as {path.name}.")
            except OverwriteError as error:
                notice = Notice(f"Nothing was written. {error.reason}", True)
            except ExportError as error:
                notice = error_notice(error)
            self.workspace.notified.emit(notice)

    def open_example(self, example: Example) -> None:
        self.open(Source(example))

    def open_project(self, project: Project) -> None:
        """Open a project that is in memory. The window changes it in place."""
        title = project.network.files[0].name if project.network.files else "From Python"
        self._on_document(Document(Source(InMemorySource(title)), project))

    def read_again(self, **options: Any) -> None:
        """Read the open network with some of its `ReadOptions` changed."""
        if document := self.workspace.document:
            source = document.source
            self.open(replace(source, options=replace(source.options, **options), confirmed=True))

    def choose_columns(self) -> None:
        if (document := self.workspace.document) and document.preview:
            self._begin_reading()
            preview = ImportPreview(document.source, document.preview, document.without_runs())
            self._loader.show_preview(preview)

    def accept_preview(self, and_train: bool = False) -> None:
        self._train_when_open = and_train
        self._loader.accept_preview()

    def add_labels(self, path: Path, vectors: tuple[Path, ...] = ()) -> None:
        """Label the open network, and then import any `vectors`.

        As long as the network has no runs, ids that it lacks become nodes.
        """
        document, trainer = self.workspace.document, self.workspace.trainer
        if self._task.title:
            # Adding nodes is about to replace the network.
            self._task.after(partial(self.add_labels, path, vectors))
        elif document:
            source = replace(document.source, labels=path, vectors=vectors)
            if document.can_reread and not trainer.runs and trainer.phase is Phase.IDLE:
                self.open(source)
                return
            if not (document.can_reread or document.is_vectors_only):
                source = Source(InMemorySource(document.title), path, vectors=vectors)
            self._begin_reading()
            self._loader.read_labels(document, source)

    def add_nodes(self, paths: Sequence[Path]) -> None:
        if self.workspace.document and self.workspace.can_export:
            self._begin_reading()
            self._loader.read_extra_edges(tuple(paths), self.workspace.document.network)

    def import_vectors(self, paths: Sequence[Path]) -> None:
        """Make a run of each file, on the open network if there is one."""
        document = None if self.workspace.is_following else self.workspace.document
        self._begin_reading()
        self._loader.read_vectors(Source(tuple(paths)), document.network if document else None)

    def label(self, name: str | None) -> None:
        """Replace the labels of the selected nodes by `name`, or with None remove them."""
        from nodeloom.explore.editing import with_label

        workspace = self.workspace
        document, rows = workspace.document, workspace.selection.nodes
        if not (document and workspace.is_idle and len(rows)):
            return
        try:
            network = with_label(document.network, rows, name)
        except SettingsError as error:
            workspace.notified.emit(error_notice(error))
            return
        nodes = count(len(rows), "node")
        title = f"labelling {nodes}" if name else f"removing the labels of {nodes}"
        # In memory, because reading the files again would lose the labels.
        self._edit(title, Document.in_memory(document.title, network, edited=True))
        text = f"Labelled {nodes} {excerpt(name.strip())}." if name else f"Unlabelled {nodes}."
        workspace.undo_stack.offer_undo(text)

    def confirm_label(self, node: int, name: str | None) -> None:
        """Answer a question of the review with the class `name`, or with None keep the label."""
        from nodeloom.explore.review import confirm_label

        if (document := self.workspace.document) and self.workspace.is_idle:
            network = confirm_label(document.network, node, name)
            title = f"reviewing {excerpt(spoken_name(network.nodes, node))}"
            self._edit(title, Document.in_memory(document.title, network, edited=True))

    def label_by_clusters(self, names: Sequence[str]) -> None:
        """Label the members of the named clusters, or of all. Other labels stay unless asked."""
        if clusters := self.workspace.cluster_editor.clusters:
            self._label_by(clusters, names, overwrite=False)

    def _label_by(self, clusters: Clusters, names: Sequence[str], overwrite: bool) -> None:
        from nodeloom.explore.editing import cluster_labels

        workspace, document = self.workspace, self.workspace.document
        if not (document and workspace.is_idle):
            return
        result = cluster_labels(document.network, clusters, names, overwrite)
        nodes, actions = count(result.n_labelled, "node"), {}
        done = f"Labelled {nodes} by cluster." if result.n_labelled else "No node lacks a label."
        text = " ".join([done, *result.notes])
        if result.notes and not overwrite:
            # With these clusters, since new labels may change the names.
            actions["Replace them"] = partial(self._label_by, clusters, names, True)
        if result.n_labelled:
            labelled = Document.in_memory(document.title, result.network, edited=True)
            self._edit(f"labelling {nodes} by cluster", labelled)
            workspace.undo_stack.offer_undo(text, stays=bool(result.notes), others=actions)
        else:

            def is_current() -> bool:
                return bool(workspace.is_idle and workspace.document is document)

            workspace.notified.emit(Notice(text, False, actions, is_current))

    def leave(self, purpose: str, then: Callable[[], None]) -> None:
        """Call `then` once any task has ended, and the user agrees to lose any unsaved work."""

        def discard() -> None:
            self._is_discarding = True
            then()
            self._is_discarding = False

        if self._task.title:
            self._task.after(partial(self.leave, purpose, then))
        elif self.workspace.has_unsaved:
            # A reading that ended behind the dialog would change what the answer applies to.
            if self._loader.reading:
                self._loader.cancel()
            self.discard_requested.emit(purpose, discard)
        else:
            then()

    def close(self) -> None:
        """Cancel all work. Unsaved work stays recoverable, unless the user chose to lose it."""
        self.workspace.close(discard=self._is_discarding)

    def _begin_reading(self) -> None:
        self._train_when_open = False
        self._follower.cancel_opening()
        self.workspace.notified.emit(None)

    def _on_progress_found(self, reader: ProgressReader) -> None:
        def start() -> None:
            self.workspace.recent.add(Source((reader.folder,)))
            self.workspace.show_stage("map")
            self._follower.start(reader)

        self.leave(f"following {reader.folder.name}", start)

    def _on_loaded(self, result: Document | ExtraEdges | ImportedRuns) -> None:
        if self._task.title:
            # The task may be saving the project or adding nodes.
            self._task.after(partial(self._on_loaded, result))
        elif isinstance(result, Document):
            self._on_document(result)
        elif isinstance(result, ExtraEdges):
            self._on_extra_edges(result)
        else:
            self._on_imported_runs(result)

    def _on_document(self, document: Document) -> None:
        old, vectors, labels = self.workspace.document, document.source.vectors, None
        if old and not vectors and _is_network_of(document, old):
            vectors = old.source.paths
            labels = None if document.network.nodes.labels else old.source.labels
        train, self._train_when_open = self._train_when_open, False
        document = replace(document, source=replace(document.source, vectors=()))

        def finish(take: Callable[[Document], None]) -> None:
            take(document)
            self.workspace.recent.add(document.source)
            if train:
                self.operations.train()
            if labels:
                self.add_labels(labels, vectors)
            elif vectors:
                self._loader.read_vectors(Source(vectors), document.network)

        if old and document.extends(old):
            finish(self._take_attributes)
        else:
            self.leave(f"opening {document.title}", partial(finish, self._replace_document))

    def _replace_document(self, document: Document) -> None:
        workspace, old = self.workspace, self.workspace.document
        if document is not self._follower.document:
            self._follower.close()
        workspace.queue.clear()
        workspace.notified.emit(None)
        workspace.saver.reset(document)
        with QSignalBlocker(workspace):
            self._fill_form(document, old)
        workspace.set_document(replace(document, on_recovered=None), document.first_shown)
        workspace.opened.emit()
        if document.on_recovered:
            document.on_recovered()
        elif old is None:
            # Opening the files that the window was started with has hidden the offer.
            QTimer.singleShot(0, workspace.recovery, workspace.recovery.offer)

    def _fill_form(self, document: Document, old: Document | None) -> None:
        form, kind = self.workspace.form, document.network.kind
        # These two are choices about one network, and say nothing about the next.
        form.set("negative_weights", "")
        form.set("expansion", "")
        is_reread = old and (old.source.origin, old.network.kind) == (document.source.origin, kind)
        if trained := [run for run in document.project.runs if run.trainable]:
            form.fill_from(trained[-1])
        elif not is_reread:
            form.start_on(document.network)

    def _take_attributes(self, document: Document) -> None:
        """Take the open graph with other labels or attributes, and warn of replaced labels."""
        assert self.workspace.document
        name = document.source.labels.name if document.source.labels else document.title
        n_replaced = document.count_replaced_labels(self.workspace.document)
        self._edit(f"reading {name}", document)
        if n_replaced:
            text = f"{name} replaced the labels of {count(n_replaced, 'node')}."
            self.workspace.undo_stack.offer_undo(text, stays=True)

    def _edit(self, title: str, document: Document) -> None:
        """Change the node attributes to those of `document`, as an edit that can be undone."""
        assert self.workspace.document
        undo = partial(self._restore, self.workspace.document.without_runs())
        self.workspace.undo_stack.add(title, undo, partial(self._restore, document))
        self.workspace.set_attributes(document)

    def _restore(self, document: Document) -> None:
        """Undo or redo to `document`, but keep the attributes that a run has since trained on."""
        workspace = self.workspace
        assert workspace.document
        nodes, current = document.network.nodes, workspace.document.network.nodes.attributes
        used = {name for run in workspace.trainer.runs for name in run.seen.attributes}
        if missing := sorted(used.intersection(current).difference(nodes.attributes)):
            attributes = {**nodes.attributes, **{name: current[name] for name in missing}}
            network = replace(document.network, nodes=replace(nodes, attributes=attributes))
            document = Document.in_memory(document.title, network, document.edited)
        workspace.set_attributes(document)

    def _on_imported_runs(self, imported: ImportedRuns) -> None:
        workspace, paths = self.workspace, imported.paths
        if not (workspace.document and workspace.document.network is imported.network):
            # The network changed while the files were being read.
            self.import_vectors(paths)
            return
        names = ", ".join(path.name for path in paths)
        workspace.run_list.add(imported.runs, f"importing {names}")
        number = f" as run {len(workspace.trainer.runs)}" * (len(paths) == 1)
        notes = [note for run in imported.runs for note in run.notes]
        open_alone = partial(self._loader.read_vectors, Source(paths), None)
        others = {"Open without the network": open_alone} if notes else None
        text = " ".join([f"Imported {names}{number}.", *notes])
        workspace.undo_stack.offer_undo(text, stays=bool(notes), others=others)

    def _on_extra_edges(self, extra: ExtraEdges) -> None:
        if extra.requested:
            self._add_nodes(extra)
            return
        n_new = extra.grown.n_nodes - extra.old.n_nodes
        text = (
            f"{extra.source.title} has {count(extra.n_shared, 'node')} of this network and "
            f"{count(n_new, 'new one')}. New nodes get vectors while the old ones stay as they are."
        )
        add, instead = partial(self._add_nodes, extra), partial(self._loader.open_instead, extra)
        actions = {"Add the new nodes": add, "Open it as another network": instead}
        self.workspace.notified.emit(Notice(text, False, actions, lambda: self.workspace.is_idle))

    def _add_nodes(self, extra: ExtraEdges) -> None:
        """Fold the new nodes into every run, as a blocking task."""
        workspace, document = self.workspace, self.workspace.document
        if not (document and document.network is extra.old and workspace.can_export):
            return

        def take(project: Project) -> None:
            source = Source(InMemorySource(workspace.title))
            grown = Document(source, project, edited=document.edited)
            workspace.set_document(grown, workspace.trainer.index)

        def fold_in(project: Project, machine_settings: dict[str, str]) -> Work:
            yield from wait_for(workspace.kernels.ready)
            offload = workspace.autosave.store.offload
            result = yield from project.extend(extra.grown, offload, **machine_settings)
            yield TaskResult(result.summary, partial(take, project))

        def start() -> None:
            # A copy, since the open project must stay as it is if the task is cancelled.
            project = replace(document.project, runs=list(document.project.runs))
            self._task.start(fold_in(project, workspace.form.machine_settings))

        workspace.saver.after_map("Adding nodes", start)


def _is_network_of(new: Document, old: Document) -> bool:
    """True if `old` has vectors without edges, and `new` is their network, read from files."""
    if not (old.is_vectors_only and new.can_reread and new.source.paths):
        return False
    from nodeloom.readers.supplementary.options import shares_ids

    return shares_ids(old.network, new.network)
