"""The cards that show and edit one condition each."""

from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QComboBox, QLayout, QLineEdit, QSizePolicy, QWidget

from nodeloom.columns.catalogue import column_info
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.errors import SettingsError
from nodeloom.filtering.bounds import format_bound, parse_bound
from nodeloom.filtering.describe import describe_nodes
from nodeloom.filtering.tables import holds_dates, names_of, table_of
from nodeloom.network.filter import TIME, Around, Condition, Contains, Expression, OneOf, Range
from nodeloom.network.network import Network
from nodeloom.utils.text import count, first_few
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.lists import tooltip
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import (
    STRETCH,
    Panel,
    column,
    label,
    named,
    push_button,
    row,
    set_choices,
    set_elided,
    set_flag,
)
from nodeloom_app.views.filters.range_slider import RangeSlider
from nodeloom_app.views.filters.value_list import ValueList

if TYPE_CHECKING:
    from nodeloom.filtering.facets import Counts, Histogram

C = TypeVar("C", bound=Condition)
# Cards share the room, between these widths. Dates and expressions need more of it.
_WIDTHS, _WIDE, _TITLE_WIDTH = (190, 290), (300, 560), 140
# A longer list gets a field to search it.
_MAX_UNSEARCHED = 6
_EDGE_TITLES = {TIME: "Time", "relation": "Relations"}


def column_title(subject: str, key: str, network: Network) -> str:
    title = column_info(key).title
    if subject == "nodes":
        return title
    return _EDGE_TITLES.get(key) or f"{network.links.noun.capitalize()} {title}"


class Card(Panel, Generic[C]):
    """Shows the filter's condition at `index`. A problem with it is written below the controls."""

    def __init__(self, workspace: Workspace, theme: Theme, index: int) -> None:
        super().__init__("condition")
        self.index, self._workspace, self._filters = index, workspace, workspace.filters
        self.title, self.message = label(role="strong"), label(role="muted", wrap=True)
        self.message.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._remove = push_button("icon", "Remove the condition")
        self._remove.setFixedSize(20, 20)
        self._remove.setIconSize(QSize(14, 14))
        self._remove.clicked.connect(lambda: self._filters.replace(self.index, None))
        self._theme = theme
        theme.changed.connect(self._draw_icon)
        self._draw_icon()
        self._header = row(self.title, STRETCH, self._remove, spacing=6)
        self._set_widths(*_WIDTHS)

    @property
    def condition(self) -> C:
        return cast(C, self._filters.filter.conditions[self.index])

    @property
    def _network(self) -> Network:
        assert self._workspace.document
        return self._workspace.document.network

    def refresh(self) -> None:
        """Subclasses extend this to show their `condition`."""
        outcome, condition = self._filters.outcome, self.condition
        problem = outcome.problems.get(condition, "") if outcome else ""
        is_waiting = bool(outcome and condition in outcome.waits)
        self._say(problem or self._workspace.columns.status * is_waiting or self._hint(), problem)
        set_flag(self, "used", condition.is_active and not problem)

    def _set_widths(self, least: int, most: int) -> None:
        self.setMinimumWidth(least)
        self.setMaximumWidth(most)

    def _hint(self) -> str:
        return ""

    def _say(self, text: str, is_wrong: object) -> None:
        self.message.setText(text)
        self.message.setToolTip(text and tooltip(text))
        self.message.setVisible(bool(text))
        set_flag(self.message, "wrong", bool(is_wrong))

    def _fill(self, title: str, *items: QWidget | QLayout | None) -> None:
        """Lay the card out. The message follows the `items`, or stands before their `STRETCH`."""
        set_elided(self.title, title, _TITLE_WIDTH)
        self.setAccessibleName(title)
        body = (*filter(None, items), self.message, *[STRETCH] * (STRETCH in items))
        self.setLayout(column(self._header, *body, spacing=4, margins=(9, 6)))

    def _edit(self, continues: bool = False, **fields: Any) -> None:
        self._filters.replace(self.index, self.condition.model_copy(update=fields), continues)

    def _draw_icon(self) -> None:
        self._remove.setIcon(self._theme.icon("close", self._theme.colour("muted")))


class RangeCard(Card[Range]):
    def __init__(self, workspace: Workspace, theme: Theme, index: int) -> None:
        super().__init__(workspace, theme, index)
        condition = self.condition
        title = column_title(condition.of, condition.column, self._network)
        table = table_of(NodeColumns(self._network), condition.of)
        self._is_dated = holds_dates(table, condition.column)
        self.slider = RangeSlider(theme)
        self.slider.setAccessibleName(f"Range of {title}")
        self.slider.moved.connect(lambda low, high, more: self._edit(more, low=low, high=high))
        self.low, self.high = (named(QLineEdit(), f"{title} {end}") for end in ("from", "to"))
        for field, name in ((self.low, "low"), (self.high, "high")):
            field.editingFinished.connect(partial(self._type, field, name))
        self._fill(title, self.slider, row(self.low, label("to", "muted"), self.high, spacing=6))
        self._set_widths(*_WIDE if self._is_dated else _WIDTHS)

    def refresh(self) -> None:
        super().refresh()
        condition = self.condition
        histogram = cast("Histogram | None", self._filters.facet(condition))
        self.slider.show_range(histogram, condition.low, condition.high)
        for field, bound in ((self.low, condition.low), (self.high, condition.high)):
            write = partial(format_bound, dated=self._is_dated, is_high=field is self.high)
            _show_text(field, "" if bound is None else write(bound))
            if histogram:
                end = histogram.lows[0] if field is self.low else histogram.highs[-1]
                field.setPlaceholderText(write(float(end)))

    def _type(self, field: QLineEdit, name: str) -> None:
        if field.isModified():
            try:
                bound = parse_bound(field.text(), self._is_dated, field is self.high)
            except SettingsError as error:
                self._say(str(error), True)
                return
            field.setModified(False)
            self._edit(False, **{name: bound})
            self.refresh()


class OneOfCard(Card[OneOf]):
    def __init__(self, workspace: Workspace, theme: Theme, index: int) -> None:
        super().__init__(workspace, theme, index)
        title = column_title(self.condition.of, self.condition.column, self._network)
        self.list = named(ValueList(theme), title)
        self.list.chosen.connect(lambda values: self._edit(values=values))
        usage = "Enter ticks all that are found"
        self.search = named(QLineEdit(placeholderText="Find"), f"Find in {title}", usage)
        self.search.textEdited.connect(self.list.search)
        self.search.returnPressed.connect(self.list.toggle_listed)
        self.search.setMinimumWidth(50)
        self._header.insertWidget(1, self.search, 100)
        self._fill(title, self.list)
        set_elided(self.title, title, _TITLE_WIDTH - 50)

    @property
    def _counts(self) -> "Counts | None":
        return cast("Counts | None", self._filters.facet(self.condition))

    def refresh(self) -> None:
        super().refresh()
        self.list.show_values(self._counts, self.condition.values)
        self.search.setVisible(self.list.count() > _MAX_UNSEARCHED)

    def _hint(self) -> str:
        n_unlisted = self._counts.n_unlisted if self._counts else 0
        return f"{n_unlisted:,} rarer ones need an expression." * bool(n_unlisted)


class ContainsCard(Card[Contains]):
    """Filters as the user types."""

    def __init__(self, workspace: Workspace, theme: Theme, index: int) -> None:
        super().__init__(workspace, theme, index)
        title = column_title(self.condition.of, self.condition.column, self._network)
        self.field = named(QLineEdit(placeholderText="Has these words"), f"Words in {title}")
        self._is_typing = False
        self.field.textEdited.connect(self._type)
        self.field.editingFinished.connect(lambda: setattr(self, "_is_typing", False))
        self._fill(title, self.field, STRETCH)

    def refresh(self) -> None:
        super().refresh()
        _show_text(self.field, self.condition.text)

    def _type(self, text: str) -> None:
        self.field.setModified(False)
        continues, self._is_typing = self._is_typing, True
        self._edit(continues, text=text)


class ExpressionCard(Card[Expression]):
    """Filters at Enter, since half an expression is seldom valid."""

    def __init__(self, workspace: Workspace, theme: Theme, index: int) -> None:
        super().__init__(workspace, theme, index)
        on_nodes = self.condition.of == "nodes"
        title = f"Expression on {'nodes' if on_nodes else self._network.links.noun + 's'}"
        example = "core >= 3 AND id LIKE 'A%'" if on_nodes else "weight > avg(weight)"
        self.field = named(QLineEdit(placeholderText=example), title)
        self.field.editingFinished.connect(self._type)
        self._fill(title, self.field, STRETCH)
        self._set_widths(*_WIDE)

    def refresh(self) -> None:
        super().refresh()
        _show_text(self.field, self.condition.text)

    def _hint(self) -> str:
        names = names_of(table_of(NodeColumns(self._network), self.condition.of))
        # The network's own attributes are the hardest to guess.
        listed = [names[key] for key in sorted(names, key=lambda key: ":" not in key)]
        self.field.setToolTip(tooltip(f"Columns: {', '.join(listed)}"))
        return f"SQL on {first_few(listed, 9)}"

    def _type(self) -> None:
        if self.field.isModified():
            self.field.setModified(False)
            self._edit(text=self.field.text())


class AroundCard(Card[Around]):
    def __init__(self, workspace: Workspace, theme: Theme, index: int) -> None:
        super().__init__(workspace, theme, index)
        self.steps = named(QComboBox(), "Steps")
        self.steps.activated.connect(lambda _: self._edit(steps=self.steps.currentData()))
        self.take = push_button("link", "Use the current selection", "Use the current selection")
        self.take.clicked.connect(self._take_selection)
        workspace.selection.changed.connect(self._follow_selection)
        self._fill("Selection", self.steps, self.take, STRETCH)

    def refresh(self) -> None:
        super().refresh()
        steps = self.condition.steps
        titles = {n: f"Within {count(n, 'step')}" for n in sorted({*range(7), steps})}
        set_choices(self.steps, titles | {0: "No steps"}, steps)
        title = f"Around {describe_nodes(self.condition, self._network)}"
        set_elided(self.title, title, _TITLE_WIDTH)
        self._follow_selection()

    def _follow_selection(self) -> None:
        self.take.setEnabled(len(self._workspace.selection.nodes) > 0)

    def _take_selection(self) -> None:
        self._filters.replace(self.index, self._filters.around_selection(self.condition.steps))


CARDS: dict[type[Condition], type[Card[Any]]] = {
    Range: RangeCard,
    OneOf: OneOfCard,
    Contains: ContainsCard,
    Expression: ExpressionCard,
    Around: AroundCard,
}


def _show_text(field: QLineEdit, text: str) -> None:
    """Set a field's text, unless the user is in the middle of typing another."""
    if field.text() != text and not (field.isModified() and field.hasFocus()):
        field.setText(text)
        field.setCursorPosition(0)
