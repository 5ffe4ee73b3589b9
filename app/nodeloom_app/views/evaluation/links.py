"""The link prediction page: ranking metrics by relation, or AUC with ROC curves."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QComboBox, QHeaderView, QLineEdit, QWidget

from nodeloom.evaluation.results import MEAN, AucResults, LinkResults, Results
from nodeloom.network.network import Network
from nodeloom.utils.text import AUC_TITLES, LINK_METRIC_TITLES, count
from nodeloom_app.state.explore.evaluation import link_task, reconstruction_task
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.chart import Chart
from nodeloom_app.views.common.dialogs import Mode, ask_to_open
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import column, dot, label, set_choices
from nodeloom_app.views.evaluation.panel import ReadOnlyTable, ScorePanel, method_title

_RANKED = {
    "sampled": "Test edges are ranked among a sample of nodes, unlike in published figures.",
    "filtered": "Both ends of each test edge are ranked among all nodes, as in published figures.",
}
_COMPARED = {
    "edge": "Each edge is compared with one that has another node at one end.",
    "hyperedge": "Each hyperedge is compared with one that has another node as one member.",
}
_COMPLETED = "For MRR and Hits@10, a hidden member is ranked among the nodes."
_METHODS = "The kept runs and the model in the form stand beside simple methods, in grey."
_RETRAINED = "Unless the test comes from a file, each model trains anew without it."
_HINT = "Press Evaluate to see how well the models find the links"
_PROTOCOLS = {"sampled": "Sampled", "filtered": "Filtered"}
_RANDOM, _LATEST, _FILE, _TWO_FILES, _TRAINING = range(5)
_SCORE_WIDTH, _MAX_RELATIONS_IN_VIEW = 76, 12


class MethodTable(ReadOnlyTable):
    """A row for each method and a column for each metric. It is as tall as its rows."""

    def __init__(self, name: str, theme: Theme) -> None:
        super().__init__(name)
        self._theme = theme
        self.horizontalHeader().setMinimumSectionSize(_SCORE_WIDTH)

    def show_methods(
        self,
        result: Results,
        corner: str,
        columns: Mapping[str, Mapping[str, float]],
        colours: Mapping[str, QColor],
    ) -> None:
        """List the methods in the order of `colours`. `columns` has their figures, by title."""
        header, colour = self.horizontalHeader(), self._theme.colour
        self.reset_to(len(colours), [corner, *columns])
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.fit_rows(len(colours))
        for i, model in enumerate(colours):
            ink = colour("muted" if model in result.baselines else "text")
            name = self.put(i, 0, method_title(result, model))
            name.setIcon(dot(colours[model]))
            name.setForeground(ink)
            for j, values in enumerate(columns.values(), 1):
                is_best = values[model] == max(values.values())
                cell = self.put(i, j, f"{values[model]:.3f}", bold=is_best)
                cell.setForeground(colour("accent_text") if is_best else ink)


class RankView(QWidget):
    """All methods over all relations, the best first. Below, each relation in one metric."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme, self._heading = theme, label(role="heading")
        self.methods, self.relations = (
            MethodTable("Link scores", theme),
            ReadOnlyTable("By relation"),
        )
        self.relations.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        parts = self.methods, 8, self._heading, self.relations
        self.setLayout(column(*parts, spacing=4))

    def show_scores(self, result: LinkResults, metric: str, colours: Mapping[str, QColor]) -> None:
        columns = {
            LINK_METRIC_TITLES[name]: {model: result.value(model, None, name) for model in colours}
            for name in result.metrics
        }
        title, n_edges = LINK_METRIC_TITLES[metric], sum(result.tested.values())
        ranked = sorted(colours, key=lambda model: -columns[title][model])
        has_several = len(result.relations) > 1
        corner = count(n_edges, "test edge")
        corner += ", mean of the relations" * (has_several and result.summary == MEAN)
        self.methods.show_methods(result, corner, columns, {name: colours[name] for name in ranked})
        self._heading.setText(f"{title} by relation".upper())
        for widget in (self._heading, self.relations):
            widget.setVisible(has_several)
        self._show_relations(result, metric)

    def _show_relations(self, result: LinkResults, metric: str) -> None:
        """Give each model a column, and only the best baseline, so that the table fits."""
        table, colour = self.relations, self._theme.colour
        models = [model for model in result.models if model not in result.baselines]
        titles = ["Relation", "Test edges", *models, "Best simple", "Its method"]
        table.reset_to(len(result.relations), titles)
        table.fit_rows(min(len(result.relations), _MAX_RELATIONS_IN_VIEW))
        for at in (0, len(titles) - 1):
            table.horizontalHeader().setSectionResizeMode(at, QHeaderView.ResizeMode.Interactive)
            table.setColumnWidth(at, 190)
        for i, (relation, n_edges) in enumerate(sorted(result.tested.items(), key=lambda x: -x[1])):
            values = {model: result.value(model, relation, metric) for model in result.models}
            baseline = max(result.baselines, key=values.__getitem__)
            table.put(i, 0, relation)
            table.put(i, 1, f"{n_edges:,}").setForeground(colour("muted"))
            for j, model in enumerate([*models, baseline], 2):
                is_best = values[model] == max(values.values())
                cell = table.put(i, j, f"{values[model]:.3f}", bold=is_best)
                cell.setForeground(colour("accent_text" if is_best else "text"))
            name = table.put(i, len(titles) - 1, method_title(result, baseline))
            name.setForeground(colour("muted"))


class AucView(QWidget):
    """A table of all metrics above the ROC curves of one. The dashed diagonal is chance."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.table = MethodTable("AUC", theme)
        self.chart = Chart(theme, lambda rate: f"{rate:.0%}", "canvas")
        self.chart.setMinimumHeight(260)
        self.chart.setMaximumWidth(560)
        self.chart.setRange(xRange=(-0.02, 1.08), yRange=(-0.02, 1.04), padding=0)
        about = label("True rows found (up) against negatives let in (across)", "muted", wrap=True)
        self.setLayout(
            column(self.table, 8, label("ROC CURVES", "heading"), about, self.chart, spacing=4)
        )

    def show_scores(self, result: AucResults, metric: str, colours: Mapping[str, QColor]) -> None:
        columns = {
            AUC_TITLES[name]: {model: result.value(model, name) for model in colours}
            for name in result.tested
        }
        rows = "training row" if result.task == "reconstruct" else "test row"
        self.table.show_methods(result, count(result.tested[metric], rows), columns, colours)
        self.chart.clear()
        chance = pg.mkPen(self._theme.colour("faint"), style=Qt.PenStyle.DashLine)
        self.chart.plot([0, 1], [0, 1], pen=chance, antialias=True)
        for i, (model, colour) in enumerate(colours.items()):
            curve = result.curves[model][metric]
            self.chart.plot(*curve, pen=pg.mkPen(colour, width=2), antialias=True).setZValue(-i)


class LinkPanel(ScorePanel[LinkResults | AucResults]):
    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__(workspace, workspace.link_evaluator, theme)
        self.test_on, self.share, self.protocol = QComboBox(), QLineEdit("20"), QComboBox()
        set_choices(self.protocol, _PROTOCOLS)
        for box in (self.test_on, self.protocol):
            box.activated.connect(self.refresh)
        self._noun = ""
        self.ranks, self.aucs = RankView(theme), AucView(theme)
        fields = {
            "Test on": (self.test_on, 200),
            "Share, in %": (self.share, 70),
            "Protocol": (self.protocol, 100),
            "Score": (self.score, 110),
        }
        self.arrange(_HINT, fields, self.ranks, self.aucs, fills=False)

    def start(self) -> None:
        source, protocol = self.test_on.currentData(), self.protocol.currentData()

        def evaluate(test: list[Path], filters: Sequence[Path] = ()) -> None:
            self.evaluate(link_task(self.share.text(), source == _LATEST, test, protocol, filters))

        def ask_for_filters(test: list[Path]) -> None:
            self._ask("validation", test[0].parent, partial(evaluate, test))

        if source == _TRAINING:
            self.evaluate(reconstruction_task)
        elif source in (_RANDOM, _LATEST):
            evaluate([])
        elif document := self._workspace.document:
            folder = document.network.files[0].parent if document.network.files else Path.cwd()
            self._ask("test", folder, evaluate if source == _FILE else ask_for_filters)

    def refresh(self) -> None:
        document = self._workspace.document
        noun = document.network.links.noun if document else "edge"
        if noun != self._noun:
            self._noun = noun
            self._list_test_sources()
        super().refresh()
        self.share.setEnabled(self.test_on.currentData() in (_RANDOM, _LATEST))
        self.protocol.setEnabled(self.test_on.currentData() != _TRAINING)
        self.score.setEnabled(self._evaluator.result is not None and self.score.count() > 1)

    def headings(self, network: Network) -> tuple[str, str]:
        compared = _COMPARED[self._noun]
        if self.test_on.currentData() == _TRAINING:
            return "Reconstruction", f"{compared} {_METHODS}"
        ranked = _RANKED[self.protocol.currentData()]
        about = f"{compared} {_COMPLETED}" if network.kind == "hyper" else ranked
        return "Link prediction", f"{about} {_METHODS} {_RETRAINED}"

    def choose_metric(self, result: LinkResults | AucResults, is_first: bool) -> None:
        chosen = self.score.currentData()
        if isinstance(result, AucResults):
            titles = {metric: AUC_TITLES[metric] for metric in result.curves[result.models[0]]}
        else:
            titles = {metric: LINK_METRIC_TITLES[metric] for metric in result.metrics}
        self.score.clear()
        set_choices(self.score, titles)
        wanted = [*([] if is_first else [chosen]), "ndcg@20", "mrr", "auc"]
        self.score.setCurrentText(next(titles[metric] for metric in wanted if metric in titles))

    def draw(self, result: LinkResults | AucResults) -> None:
        metric = self.score.currentData()
        colours = dict(zip(result.models, self.method_colours(result), strict=True))
        self.ranks.setVisible(isinstance(result, LinkResults))
        self.aucs.setVisible(self.ranks.isHidden())
        if isinstance(result, LinkResults):
            grey = dict.fromkeys(result.baselines, self._theme.colour("faint"))
            self.ranks.show_scores(result, metric, colours | grey)
        else:
            self.aucs.show_scores(result, metric, colours)

    def _ask(self, role: str, folder: Path, then: Callable[[list[Path]], None]) -> None:
        ask_to_open(self, f"Choose the {role} {self._noun}s", folder, Mode.ExistingFiles, then)

    def _list_test_sources(self) -> None:
        noun = self._noun
        sources = {
            _RANDOM: f"Random {noun}s",
            _LATEST: "The latest edges",
            _FILE: f"{noun.capitalize()}s in a file…",
            _TWO_FILES: "Test and validation files…",
            _TRAINING: "Training rows (reconstruct)",
        }
        if noun == "hyperedge":
            del sources[_LATEST]
        set_choices(self.test_on, sources)
        set_choices(self.score, {"": "AUC" if noun == "hyperedge" else "MRR"})
