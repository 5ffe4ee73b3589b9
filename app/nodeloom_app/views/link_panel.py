"""Link prediction: which edges to test on, and each model's scores in each relation."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox, QHeaderView, QLineEdit

from nodeloom.wording import LINK_METRIC_TITLES
from nodeloom_app.state.measures import measure_links
from nodeloom_app.state.session import Session
from nodeloom_app.views.commands import Commands
from nodeloom_app.views.dialogs import Mode, ask_to_open
from nodeloom_app.views.score_panel import ScorePanel
from nodeloom_app.views.score_table import QuietTable
from nodeloom_app.views.theme import Theme

_TEXTS = (
    "Link prediction",
    "Each test edge is ranked among 5,000 that do not exist. This compares the kept runs and the "
    "model in the form with ranking by degree. Unless the test edges come from a file, each model "
    "trains anew without them.",
    "Press Evaluate to see how well the models find edges that were hidden",
)
_RANDOM, _LATEST, _FILE = range(3)


class LinkPanel(ScorePanel):
    def __init__(self, session: Session, commands: Commands, theme: Theme) -> None:
        super().__init__(session, session.link_evaluator)
        self._theme = theme
        self.test_on, self.share, self.score = QComboBox(), QLineEdit("20"), QComboBox()
        self.test_on.addItems(["Random edges", "The latest edges", "Edges in a file…"])
        self.test_on.activated.connect(self.refresh)
        self.score.addItems(list(LINK_METRIC_TITLES.values()))
        self.score.setCurrentText("Hits@10")
        self.score.activated.connect(self._draw)
        self.table = QuietTable("Link scores")
        self.table.setSelectionMode(self.table.SelectionMode.NoSelection)
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        fields = {
            "Test on": (self.test_on, 170),
            "Share, in %": (self.share, 80),
            "Score": (self.score, 110),
        }
        self.arrange(commands, _TEXTS, fields, self.table)
        theme.changed.connect(self._draw)

    def start(self) -> None:
        opened, way = self._session.opened, self.test_on.currentIndex()

        def evaluate(paths: list[Path]) -> None:
            measure = measure_links(self.share.text(), way == _LATEST, paths)
            self._session.evaluate(self._session.link_evaluator, measure)

        if way != _FILE:
            evaluate([])
        elif opened:
            folder = opened.network.files[0].parent if opened.network.files else Path.cwd()
            ask_to_open(self, "Choose the test edges", folder, Mode.ExistingFiles, evaluate)

    def refresh(self) -> None:
        super().refresh()
        self.share.setEnabled(self.test_on.currentIndex() != _FILE)

    def show_result(self, is_first: bool) -> None:
        self._draw()

    def _draw(self) -> None:
        result = self._session.link_evaluator.result
        if result is None:
            return
        metric = list(LINK_METRIC_TITLES)[self.score.currentIndex()]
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
