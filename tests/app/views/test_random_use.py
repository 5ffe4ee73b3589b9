"""Seeded sequences of what a user can do.

`NODELOOM_SEEDS="1 2 3"` tries other long ones, and `NODELOOM_SHORT=200` that many short ones.
Threads make each pass a little different, so a failure prints the steps that led to it.
"""

import os
import random
import re
from functools import partial

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QInputDialog,
    QMessageBox,
    QSlider,
    QTableView,
)

import nodeloom
from networks import planted_pairs
from nodeloom.warm_up import warm_up_training
from nodeloom_app.state.map.controller import UmapState
from nodeloom_app.state.runs.trainer import Phase

SEEDS = os.environ.get("NODELOOM_SEEDS", "0 1").split()
N_SHORT = int(os.environ.get("NODELOOM_SHORT", "4"))
TYPED = ("", "", "1", "2", "8", "0", "-1", "0.5", "x")
KEYS = [Qt.Key[f"Key_{name}"] for name in ("Down", "Up", "Left", "End", "Space", "Return", "S")]
HELD = [Qt.KeyboardModifier.NoModifier] * 3 + [Qt.KeyboardModifier.ShiftModifier]


@pytest.fixture
def inputs(write, tmp_path):
    """What may be dropped or chosen, each a list of files."""

    def table(name, header, rows):
        return write(header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows), name)

    pairs = planted_pairs(66, 400, n_groups=3)
    edges = table("edges.csv", "source,target", pairs[pairs.max(axis=1) < 60])
    more = table("more.csv", "source,target", pairs[pairs.max(axis=1) >= 60])
    half = table("half.csv", "id,label,age", [(at, at % 3, at % 7) for at in range(30, 64)])
    small = table("small.csv", "source,target", planted_pairs(15, 40, n_groups=3))
    run = nodeloom.Run(nodeloom.read([edges, half]), dim=8)
    list(run.train())
    project = nodeloom.Project(run.network)
    project.add(run)
    project.save(tmp_path / "no map.nodeloom")
    project.embedding().export(tmp_path / "vectors.npz")
    others = [
        table("one class.csv", "id,label", [(1, "x"), (2, "x")]),
        table("one.csv", "source,target", [(1, 1)]),
        table("heavy.csv", "source,target,weight", [(1, 70, 2), (2, 71, "heavy")]),
        table("negative.csv", "source,target,weight", [(1, 2, 2), (2, 72, -1)]),
        table(
            "ratings.csv", "userID,filmID,tagID,when", [(1, 1, 5, 9), (1, 2, 1, 8), (2, 1, 4, 7)]
        ),
        table("typed.csv", "user,relation,film", [(1, "likes", 2), (2, "hates", 1)]),
        write('{"incidences": []}', "empty.hif.json"),
        write('{"incidences": [{"edge": 1, "node": 1}, {"edge": 1, "node": 2}]}', "h.hif.json"),
        tmp_path / "no map.nodeloom",
        tmp_path / "saved.nodeloom",
        tmp_path / "vectors.npz",
        write("2 2\n1 0.5 1\nstranger 1 0\n", "few.txt"),
    ]
    return [
        *[[edges, half], [more], [half]] * 3,
        [edges],
        [small],
        [small, others[-2]],
        *([path] for path in others),
    ]


class Monkey:
    def __init__(self, user, inputs, folder, seed):
        self.user, self.window, self.workspace = user, user.window, user.workspace
        self.inputs, self.folder, self.random = inputs, folder, random.Random(seed)
        # The keys of the runs that must not vanish.
        self.kept = []
        self.workspace.form.set("dim", "8")
        self.window.evaluation.repeats.setText("1")

    def play(self, n_steps):
        workspace = self.workspace
        for _ in range(n_steps):
            self.step()
            self.check()
        self.user.operations.stop()
        self.user.wait(
            lambda: (
                self.is_calm() and not (workspace.evaluator.step or workspace.link_evaluator.step)
            )
        )
        workspace.mapper.skip_replay()
        self.user.wait(lambda: workspace.mapper.is_settled or not workspace.trainer.runs)

    def step(self):
        dialogs = self.user.visible(QDialog)
        assert sum(isinstance(dialog, QMessageBox) for dialog in dialogs) <= 1
        options = self.answers(dialogs[-1]) if dialogs else self.options()
        name, _, act = self.random.choices(options, [weight for _, weight, _ in options])[0]
        print(name, self.workspace.trainer.phase.name, self.workspace.task.title, self.user.notice)
        if name in ("Don't save", "delete", "Delete this run", "Save", "saved.nodeloom", "redo"):
            self.kept = []
        if name in ("undo", "Undo"):
            self.kept = [run.key for run in self.workspace.trainer.runs if run.trainable]
        if self.workspace.form.is_auto:
            self.workspace.form.set("budget", "0.5")
        act()
        while popup := QApplication.activePopupWidget():
            popup.hide()
        if self.random.random() < 0.5:
            self.user.wait(self.is_calm)
        if self.random.random() < 0.5:
            self.user.settle()

    def answers(self, dialog):
        if isinstance(dialog, QMessageBox):
            return [
                (button.text().replace("&", ""), 1, button.click) for button in dialog.buttons()
            ]
        if isinstance(dialog, QInputDialog):
            dialog.setTextValue(self.random.choice(("x", "0", "新", "<b>", " ")))
            return [("cancel", 1, dialog.reject), ("label it", 5, dialog.accept)]
        if dialog is self.window.map.figure:
            dialog.fields["width"].setText(self.random.choice(("", "300", "300", "wide")))
            return [("cancel", 1, dialog.reject), ("save the figure", 3, dialog.save.click)]
        if dialog.acceptMode() is QFileDialog.AcceptMode.AcceptOpen:
            path = self.random.choice(self.inputs)[-1]
            choose = partial(dialog.filesSelected.emit, [str(path)])
        else:
            kind = self.random.choice(dialog.nameFilters())
            dialog.selectNameFilter(kind)
            path = self.folder / f"saved{re.search(r'[*]([.][a-z]+)', kind)[1]}"
            choose = partial(dialog.fileSelected.emit, str(path))
        return [("cancel", 1, dialog.reject), (path.name, 5, lambda: (dialog.reject(), choose()))]

    def options(self):
        window, pick = self.window, self.random.choice
        paths, actions = pick(self.inputs), window.commands.actions
        # Every command is tried, also one that is added later. The other examples are large.
        weights = {command.id: 0.4 for command in window.commands if "example" not in command.menu}
        weights |= {"train": 8, "longer": 3, "stop": 3, "pause": 3, "nodes": 2, "Karate club": 0.3}
        weights |= dict.fromkeys(("labels", "columns", "save", "export", "delete", "compare"), 1)
        weights |= {"map": 2, "resume": 1, "label": 3, "undo": 2, "redo": 2, "table": 1, "runs": 1}
        weights |= {"theme": 0.1, "quit": 0}
        options = [
            (f"drop {paths[0].name}", 6, partial(self.user.session.open_files, paths)),
            ("hover", 1, self.hover),
            ("select", 2, self.select),
            ("lasso", 1, self.lasso),
            ("search", 1, self.search),
            *(
                (name, weight, actions[name].trigger)
                for name, weight in weights.items()
                if actions[name].isEnabled()
            ),
        ]
        if self.workspace.has_unsaved and not self.workspace.task.title:
            options.append(("quit", 0.5, partial(self.user.session.leave, "closing", lambda: None)))
        panels = window.banner, window.preview, window.map.style_popup, window.evaluation
        panels += window.links, window.inspector, window.map.legend, window.compare, window.runs
        for panel in (*panels, window.sidebar.network, window.monitor):
            weight = 3 if panel in (window.banner, window.preview) else 0.7
            buttons = usable(panel.findChildren(QAbstractButton))
            options += [
                (button.text() or button.accessibleName(), weight, button.click)
                for button in buttons
            ]
        for table in usable(window.workbench.findChildren(QTableView)):
            options.append((table.accessibleName(), 0.7, partial(self.press_keys, table)))
        for slider in usable(window.findChildren(QSlider)):
            options.append((slider.accessibleName(), 0.7, partial(self.press_keys, slider)))
        for box in (box for box in usable(window.findChildren(QComboBox)) if box.count()):
            # Headings cannot be chosen.
            flags = [box.model().flags(box.model().index(row, 0)) for row in range(box.count())]
            index = pick(
                [row for row, flag in enumerate(flags) if flag & Qt.ItemFlag.ItemIsEnabled]
            )
            options.append((box.itemText(index), 1, partial(choose, box, index)))
        if self.workspace.document and self.workspace.trainer.phase is Phase.IDLE:
            name, text = pick(list(window.sidebar.form.fields)), pick(TYPED)
            options.append((f"{name}={text}", 1, partial(self.workspace.form.set, name, text)))
        return options

    def hover(self):
        view, none = self.window.map.view, Qt.MouseButton.NoButton
        at = QPointF(view.rect().center())
        if (plot := view.renderer.scatter) and view.renderer.rendered and len(plot.nodes):
            at = QPointF(*np.nan_to_num(view.locate(plot.nodes[-1:]))[0].tolist())
        move = QEvent.Type.MouseMove, at, at, none, none, Qt.KeyboardModifier.NoModifier
        QApplication.sendEvent(view, QMouseEvent(*move))
        return at.toPoint()

    def select(self):
        QTest.mouseClick(self.window.map.view, Qt.MouseButton.LeftButton, pos=self.hover())

    def lasso(self):
        view, held = self.window.map.view, Qt.KeyboardModifier.ShiftModifier
        size = view.width(), view.height()
        first, *rest = (QPoint(*map(self.random.randrange, size)) for _ in range(4))
        QTest.mousePress(view, Qt.MouseButton.LeftButton, held, first)
        for point in rest:
            QTest.mouseMove(view, point)
        QTest.mouseRelease(view, Qt.MouseButton.LeftButton, held, rest[-1])

    def search(self):
        box = self.window.search
        if box.isVisible():
            box.selectAll()
            QTest.keyClicks(box, self.random.choice(("1", "2", "film:", "zz", " ")))
            self.press_keys(box)

    def press_keys(self, widget):
        for key in self.random.choices(KEYS, k=3):
            QTest.keyClick(widget, key, self.random.choice(HELD))

    def is_calm(self):
        workspace = self.workspace
        still = workspace.trainer.phase in (Phase.IDLE, Phase.PAUSED)
        # The queue also waits for an answer about a file's columns.
        waits = workspace.trainer.phase is Phase.PAUSED or workspace.loader.preview is not None
        still &= waits or not workspace.queue.is_moving
        return still and not (workspace.loader.reading or workspace.task.title)

    def check(self):
        workspace, trainer = self.workspace, self.workspace.trainer
        assert "unexpected" not in self.user.notice
        assert workspace.mapper.umap_state is not UmapState.FAILED
        if workspace.document is None:
            return
        n_nodes, map_frame = workspace.document.network.n_nodes, workspace.mapper.map_frame
        assert all(run.snapshot.n_nodes == n_nodes for run in trainer.runs)
        if map_frame:
            # A frame from training lacks the nodes that were added later. A finished map lacks
            # just those without a vector, as an imported run or one on a part may have.
            drawn = sorted(map_frame.layout.nodes)
            assert drawn == sorted(set(drawn) & set(range(n_nodes)))
            if map_frame.final and workspace.mapper.is_settled and trainer.phase is Phase.IDLE:
                mask = trainer.result.has_vector
                assert drawn == [node for node in range(n_nodes) if mask is None or mask[node]]
        selected, table = workspace.selection.nodes, workspace.node_table
        assert np.array_equal(selected, np.unique(selected)) and all(selected < n_nodes)
        assert np.array_equal(np.flatnonzero(table.selected), selected)
        visible = workspace.selection.only_visible(np.arange(n_nodes, dtype=np.int32))
        assert not table.is_current or sorted(table.rows) == list(visible)
        assert self.window.map.styler.is_busy or np.isin(selected, visible).all()
        assert not workspace.document.edited or workspace.has_unsaved or workspace.saver.path
        if trainer.phase is Phase.IDLE:
            assert trainer.history == list(trainer.result.history if trainer.runs else ())
        keys = [run.key for run in trainer.runs]
        assert all(key in keys for key in self.kept), "unsaved runs were dropped"
        self.kept = keys if workspace.has_unsaved and not workspace.task.title else []


def usable(widgets):
    return [widget for widget in widgets if widget.isVisible() and widget.isEnabled()]


def choose(box, index):
    box.setCurrentIndex(index)
    box.activated.emit(index)
    box.textActivated.emit(box.currentText())


@pytest.fixture
def no_helpers(no_umap):
    """Load the kernels here, since a helper takes longer to start than a short sequence lasts."""
    warm_up_training()


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_no_sequence_of_actions_fails_sticks_or_loses_work(user, inputs, tmp_path, seed):
    Monkey(user, inputs, tmp_path, seed).play(150)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, N_SHORT))]
)
def test_nor_does_a_short_one_from_an_open_network(no_helpers, user, inputs, tmp_path, seed):
    monkey = Monkey(user, inputs, tmp_path, seed)
    user.drop(*inputs[0])
    # Half begin while a run is starting.
    if seed % 2:
        user.click("Train")
    monkey.play(12)


def test_the_checks_allow_a_run_that_lacks_vectors(no_helpers, user, inputs, tmp_path):
    monkey, mapper = Monkey(user, inputs, tmp_path, 0), user.workspace.mapper
    user.drop(*inputs[0])
    user.session.import_vectors([tmp_path / "few.txt"])
    user.wait(lambda: monkey.is_calm() and mapper.is_settled, 20)
    assert list(user.workspace.document.network.nodes.ids[mapper.map_frame.layout.nodes]) == ["1"]
    monkey.check()


def test_the_queue_goes_on_once_a_dropped_file_is_declined(no_helpers, user, inputs, tmp_path):
    workspace = user.workspace
    user.drop(*inputs[0])
    user.start_long_run()
    workspace.form.set("samples", "1000")
    user.operations.train()
    user.drop(tmp_path / "ratings.csv")
    workspace.trainer.stop()
    user.wait(lambda: workspace.trainer.runs and not workspace.mapper.is_finalising)
    assert workspace.loader.preview and workspace.queue.is_moving
    user.click("Cancel")
    user.wait(lambda: len(workspace.trainer.runs) == 2, 20)


def test_going_back_leaves_out_a_selected_node_that_was_added_later(
    no_helpers, user, inputs, tmp_path, write
):
    monkey, workspace = Monkey(user, inputs, tmp_path, 0), user.workspace
    user.drop(*inputs[0])
    user.start_long_run()
    user.wait(lambda: len(workspace.timeline.stops) > 1)
    user.operations.stop()
    user.wait(lambda: monkey.is_calm() and workspace.mapper.is_settled)
    before = workspace.document.network
    user.session.add_nodes([write("source,target\n1,new\n", "new.csv")])
    user.wait(lambda: workspace.document.network is not before and workspace.mapper.is_settled)
    assert workspace.document.network.n_nodes > before.n_nodes
    workspace.selection.pick(before.n_nodes)
    workspace.timeline.seek(0)
    assert len(workspace.mapper.map_frame.layout.nodes) == before.n_nodes
    monkey.hover()
    user.window.grab()
    user.wait(lambda: user.window.map.view.is_settled)
    monkey.check()
