"""Link prediction: which edges to test on, and each model's scores in each relation."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox, QHeaderView, QLineEdit

from nodeloom.evaluation.link_results import LinkResults
from nodeloom.wording import AUC_TITLES, LINK_METRIC_TITLES
from nodeloom_app.state.measures import measure_links, measure_reconstruction
from nodeloom_app.state.session import Session
from nodeloom_app.views.auc_view import AucView
from nodeloom_app.views.dialogs import Mode, ask_to_open
from nodeloom_app.views.score_panel import ScorePanel
from nodeloom_app.views.score_table import QuietTable
from nodeloom_app.views.theme import Theme

_ABOUT = {
    "ranks": "Each test edge is ranked among 5,000 that do not exist.",
    "edge": "Each edge is compared with one that has another node at one end.",
    "hyperedge": "Each hyperedge is compared with one that has another node as one member.",
}
_COMPARED = "This compares the kept runs and the model in the form with {}."
_ANEW = "Unless the test comes from a file, each model trains anew without it."
_HINT = "Press Evaluate to see how well the models find the links"
_RANDOM, _LATEST, _FILE, _TRAINING = range(4)


class LinkPanel(ScorePanel):
    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__(session, session.link_evaluator)
        self._theme = theme
        self.test_on, self.share, self.score = QComboBox(), QLineEdit("20"), QComboBox()
        self.test_on.activated.connect(self.refresh)
        self._noun = ""
        self.score.activated.connect(self._draw)
        self.aucs = AucView(theme)
        self.table = QuietTable("Link scores")
        self.table.setSelectionMode(self.table.SelectionMode.NoSelection)
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        fields = {
            "Test on": (self.test_on, 190),
            "Share, in %": (self.share, 80),
            "Score": (self.score, 150),
        }
        self.arrange(("", "", _HINT), fields, self.table, self.aucs)
        theme.changed.connect(self._draw)

    def start(self) -> None:
        opened, way = self._session.opened, self.test_on.currentData()

        def evaluate(paths: list[Path]) -> None:
            measure = measure_links(self.share.text(), way == _LATEST, paths)
            self._session.evaluate(self._session.link_evaluator, measure)

        if way == _TRAINING:
            self._session.evaluate(self._session.link_evaluator, measure_reconstruction)
        elif way != _FILE:
            evaluate([])
        elif opened:
            folder = opened.network.files[0].parent if opened.network.files else Path.cwd()
            ask_to_open(
                self, f"Choose the test {self._noun}s", folder, Mode.ExistingFiles, evaluate
            )

    def refresh(self) -> None:
        opened = self._session.opened
        noun = "hyperedge" if opened and opened.network.kind == "hyper" else "edge"
        if noun != self._noun:
            self._noun = noun
            self._list_ways()
        super().refresh()
        way = self.test_on.currentData()
        self.share.setEnabled(way in (_RANDOM, _LATEST))
        self.score.setEnabled(self._evaluator.result is not None and self.score.count() > 1)
        self.title.setText("Reconstruction" if way == _TRAINING else "Link prediction")
        compared = _COMPARED.format("co-occurrence" if noun == "hyperedge" else "degree")
        about = _ABOUT["ranks" if noun == "edge" and way != _TRAINING else noun]
        self.about.setText(" ".join([about, compared, _ANEW * (way != _TRAINING)]))

    def show_result(self, is_first: bool) -> None:
        result, chosen = self._session.link_evaluator.result, self.score.currentText()
        titles = LINK_METRIC_TITLES
        if result and not isinstance(result, LinkResults):
            titles = {metric: AUC_TITLES[metric] for metric in result.tested}
        was_alike = self.score.count() == len(titles) and not is_first
        self.score.clear()
        for metric, title in titles.items():
            self.score.addItem(title, metric)
        self.score.setCurrentText(chosen if was_alike else "Hits@10")
        self._draw()

    def _list_ways(self) -> None:
        noun = self._noun
        ways = {
            _RANDOM: f"Random {noun}s",
            _LATEST: "The latest edges",
            _FILE: f"{noun.capitalize()}s in a file…",
            _TRAINING: "Training rows (reconstruct)",
        }
        self.test_on.clear()
        for way, title in ways.items():
            if way != _LATEST or noun == "edge":
                self.test_on.addItem(title, way)
        self.score.clear()
        self.score.addItem("AUC" if noun == "hyperedge" else "Hits@10")

    def _draw(self) -> None:
        result, metric = self._session.link_evaluator.result, self.score.currentData()
        self.table.setVisible(isinstance(result, LinkResults))
        self.aucs.setVisible(self.table.isHidden())
        if isinstance(result, LinkResults):
            self._show_ranks(result, metric)
        elif result:
            self.aucs.show_scores(result, metric)

    def _show_ranks(self, result: LinkResults, metric: str) -> None:
        groups = sorted(result.groups, key=lambda group: (group[0] is not None, -group[1]))
        table = self.table
        table.start_with(len(groups), ["Relation", "Test edges", *result.models[:-1], "By degree"])
        for row, (relation, n_edges) in enumerate(groups):
            title = "Mean" if relation is None else relation or "All edges"
            table.put(row, 0, title, bold=relation is None)
            table.put(row, 1, f"{n_edges:,}").setForeground(self._theme.colour("muted"))
            values = [result.value(model, relation, metric) for model in result.models]
            for column, value in enumerate(values, 2):
                item = table.put(row, column, f"{value:.3f}", bold=value == max(values))
                item.setForeground(
                    self._theme.colour("accent_text" if value == max(values) else "text")
                )
