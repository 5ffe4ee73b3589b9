import threading

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QLabel

import nodeloom
from nodeloom.network.attributes import display_name
from nodeloom.readers import files as reading
from nodeloom_app.state.files.outline import MAX_TYPES, Bundle
from read_back import edges_of, sets_of

pytestmark = pytest.mark.usefixtures("no_umap")

# Nothing says which two of the ids are the ends.
TAGS = "userID,filmID,tagID,liked\n1,1,1,5\n1,2,2,1\n2,1,2,4\n"
BY_FILM = 'Each row joins "userID" and "filmID"'
# Nothing in the file can tell what the third column is.
NUMBERS = "1 1 5\n1 2 1\n2 1 4\n2 3 4\n"


class Screen:
    """Does to the import screen what a person would."""

    def __init__(self, user):
        self.user, self.page, self.loader = user, user.window.preview, user.workspace.loader

    def show(self, *paths):
        self.user.drop(*paths)
        if not self.loader.preview:
            self.user.do("columns")
        self.user.settle()
        assert self.page.isVisible()

    def wait(self):
        self.user.wait(lambda: not self.loader.reading)
        self.user.settle()

    def click(self, name):
        self.user.click(name)
        self.wait()

    def pick(self, box, text):
        assert box.isVisible() and box.findText(text) >= 0
        box.setCurrentText(text)
        box.activated.emit(box.findText(text))
        self.wait()

    def type(self, field, text):
        assert field.isVisible()
        field.selectAll()
        self.user.qtbot.keyClick(field, Qt.Key.Key_Delete)
        self.user.qtbot.keyClicks(field, text)
        field.editingFinished.emit()
        self.wait()

    def column(self, file, number):
        return self.page.cards[file].grid.fields[number - 1]

    def outline(self, types):
        self.user.wait(lambda: self.page.schema.outline and self.page.schema.outline.types == types)
        self.page.schema.grab()
        return self.page.schema.outline

    def open(self):
        self.click("Open")
        assert not self.page.isVisible()
        return self.user.workspace.document.network


@pytest.fixture
def screen(user):
    return Screen(user)


@pytest.fixture
def music(write):
    return (
        write("userID,artistID,weight\n1,1,5\n1,2,1\n2,1,4\n", "user_artists.csv"),
        write("userID,friendID\n1,2\n", "user_friends.csv"),
        write("id,name\n1,Aurora Lane\n2,The Kites\n", "artists.csv"),
    )


def has_flags(widget):
    return any("--" in label.text() for label in widget.findChildren(QLabel))


def test_a_question_must_be_answered_and_the_answer_can_be_undone(screen, user, write):
    screen.show(write(TAGS, "<b>tags.csv"))
    assert user.notice == "" and not has_flags(screen.page)
    user.session.accept_preview()
    assert user.workspace.document is None and not user.button("Open").isEnabled()
    screen.click(BY_FILM)
    assert screen.page.outcome.text() == "4 nodes of 2 types and 3 edges"
    screen.click("Undo")
    screen.click('Each row is a hyperedge of "userID", "filmID" and "tagID"')
    user.wait(lambda: screen.page.schema.outline and screen.page.schema.outline.is_hyper)
    assert screen.outline(screen.page.schema.outline.types).bundles == [Bundle((0, 1, 2), {"": 3})]
    assert len(sets_of(screen.open())) == 3


@pytest.mark.slow
def test_roles_types_direction_and_a_least_weight_give_the_network(screen, user, write):
    screen.show(write(NUMBERS, "seen.txt"))
    screen.type(screen.column("seen.txt", 1).type.field, "user")
    screen.type(screen.column("seen.txt", 2).type.field, "film")
    screen.pick(screen.column("seen.txt", 1).role, "Target")
    screen.pick(screen.page.cards["seen.txt"].directed, "Directed")
    assert screen.page.outcome.text() == "5 nodes of 2 types and 4 weighted directed edges"
    user.qtbot.keyClicks(screen.page.min_weight, "4,5")
    assert edges_of(screen.open()) == {("film:1", "user:1"): 5}


def test_a_second_answer_that_contradicts_the_one_being_read_is_dropped(screen, user, write):
    screen.show(write(TAGS, "tags.csv"))
    user.button('Each row is a hyperedge of "userID", "filmID" and "tagID"').click()
    screen.click(BY_FILM)
    assert screen.open().kind == "hyper"


def test_a_doubt_that_is_left_standing_is_noted_without_flags(screen, user, write):
    screen.show(write(NUMBERS, "seen.txt"))
    assert "weight-column" in [note.code for note in screen.open().notes]
    assert not has_flags(user.window.sidebar.network)


def test_a_type_is_renamed_in_all_tables_even_as_open_is_clicked(screen, user, music):
    screen.show(*music)
    assert screen.outline({"user": 2, "artist": 2}).bundles == [
        Bundle((0, 1), {"user_artists": 3}),
        Bundle((0, 0), {"user_friends": 1}),
    ]
    screen.type(screen.page.types[0], "fan")
    screen.outline({"fan": 2, "artist": 2})
    screen.page.types[1].selectAll()
    user.qtbot.keyClicks(screen.page.types[1], "band")
    nodes = screen.open().nodes
    assert {name: display_name(nodes, at) for at, name in enumerate(nodes.names())} == {
        "fan:1": "1",
        "fan:2": "2",
        "band:1": "Aurora Lane",
        "band:2": "The Kites",
    }
    assert user.workspace.document.title == "user_artists.csv"


@pytest.mark.slow
def test_types_follow_an_end_to_another_column_and_can_be_dropped(screen, write):
    screen.show(write(TAGS, "tags.csv"))
    screen.click(BY_FILM)
    screen.type(screen.column("tags.csv", 1).type.field, "fan")
    screen.pick(screen.column("tags.csv", 3).role, "Target")
    screen.outline({"fan": 2, "tag": 2})
    screen.type(screen.column("tags.csv", 1).type.field, "")
    screen.outline({"": 2})


@pytest.mark.slow
def test_a_table_can_be_left_out_and_attributes_named_and_split(screen, music, write):
    screen.show(*music[:2], write("id,style\n1,pop;folk\n2,pop\n", "artists.csv"))
    screen.pick(screen.page.cards["user_friends.csv"].role, "Not used")
    screen.page.cards["artists.csv"].more.click()
    fields = screen.column("artists.csv", 2)
    screen.pick(fields.role, "Class")
    screen.type(fields.name, "genre")
    screen.pick(fields.list, "List: a;b")
    network = screen.open()
    labels = network.nodes.labels
    assert network.n_edges == 3
    assert (labels.attribute, labels.classes.counts()) == ("genre", {"pop": 2, "folk": 1})


@pytest.mark.slow
def test_the_separator_and_the_header_are_chosen_and_saved(screen, user, write, tmp_path):
    screen.show(path := write("a,x;b,y\nb,y;c,z\n", "pairs.csv"))
    card = screen.page.cards["pairs.csv"]
    card.more.click()
    screen.pick(card.separator, "Semicolon")
    screen.pick(card.header, "Is data")
    user.click("Save recipe")
    user.choose_file(tmp_path / "pairs")
    edges = {("a,x", "b,y"): 1, ("b,y", "c,z"): 1}
    assert edges_of(screen.open()) == edges
    assert edges_of(nodeloom.read(path, recipe=tmp_path / "pairs.toml")) == edges


@pytest.mark.slow
def test_a_recipe_is_dropped_on_the_screen_or_with_other_files(screen, user, write, tmp_path):
    screen.show(write(TAGS, "may.csv"))
    screen.click(BY_FILM)
    user.click("Save recipe")
    user.choose_file(recipe := tmp_path / "tags.toml")
    screen.click("Cancel")
    user.drop(recipe)
    assert "together with" in user.notice

    screen.show(june := write(TAGS + "3,1,1,1\n", "june.csv"))
    user.drop(recipe)
    screen.pick(screen.column("june.csv", 4).role, "Weight")
    assert screen.page.outcome.text() == "5 nodes of 2 types and 4 weighted edges"
    screen.click("Cancel")
    user.drop(recipe, june)
    assert user.workspace.document.network.n_edges == 4
    user.drop(write("tables = 3", "broken.toml"))
    assert "[[tables]]" in user.notice


def test_an_impossible_choice_says_why_and_can_be_taken_back(screen, user, write):
    screen.show(write("source,target,price,shop\na,b,3,x\n", "sales.csv"))
    screen.pick(screen.column("sales.csv", 4).role, "Weight")
    assert not user.button("Open").isEnabled() and '"x"' in screen.page.notes.text()
    screen.pick(screen.column("sales.csv", 3).role, "Weight")
    assert edges_of(screen.open()) == {("a", "b"): 3}


@pytest.mark.slow
def test_a_wide_table_scrolls_and_the_wheel_changes_no_choice(screen, user, write):
    header = ",".join(f"c{at}" for at in range(98))
    screen.show(write(f"source,target,{header}\na,b{',7' * 98}\n", "wide.csv"))
    grid, box = screen.page.cards["wide.csv"].grid, screen.column("wide.csv", 1).role
    none = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(box, QWheelEvent(*[QPoint()] * 3, QPoint(0, -120), *none, False))
    assert box.currentText() == "Source" and len(grid.fields) < 20
    grid.horizontalScrollBar().setValue(grid.horizontalScrollBar().maximum())
    screen.pick(screen.column("wide.csv", 100).role, "Weight")
    assert edges_of(screen.open()) == {("a", "b"): 7}


def test_the_schema_bundles_relations_and_leaves_out_the_smallest_types(screen, write):
    rows = "".join(f"a{at},t0,r{at},b{at},t{at % 15}\n" for at in range(200))
    screen.show(write(f"source,source_type,relation,target,target_type\n{rows}"))
    outline = screen.outline({"t0": 214, **{f"t{at}": 13 + (at < 5) for at in range(1, MAX_TYPES)}})
    assert outline.n_more_types == 3
    assert [len(bundle.sizes) for bundle in outline.bundles] == [14] * 5 + [13] * 7


@pytest.mark.slow
def test_a_small_window_keeps_open_in_sight(screen, user, music):
    user.window.resize(960, 540)
    screen.show(*music)
    user.wait(lambda: not user.button("Open").visibleRegion().isEmpty(), 5)


def test_cancel_leaves_what_was_open(user, files, write):
    user.drop(*files)
    document = user.workspace.document
    user.drop(write(TAGS, "tags.csv"))
    user.click("Cancel")
    assert user.workspace.document is document and user.window.sidebar.isVisible()


@pytest.mark.slow
def test_train_takes_the_screen_as_it_stands(screen, user, write):
    screen.show(write(NUMBERS, "seen.txt"))
    with user.qtbot.waitActive(user.window):
        user.window.activateWindow()
    user.qtbot.keyClick(user.window, Qt.Key.Key_R, Qt.KeyboardModifier.ControlModifier)
    user.wait(lambda: user.workspace.trainer.result)
    assert user.workspace.document.network.n_nodes == 3


def test_a_refused_table_offers_the_screen(screen, user, write):
    user.drop(write("a b\nc d is not an edge\na c\n", "sets.txt"))
    screen.click("Choose columns…")
    screen.pick(screen.page.cards["sets.txt"].role, "Hyperedges")
    assert screen.open().n_edges == 3


@pytest.mark.slow
def test_recent_files_and_the_project_keep_the_choices(screen, user, files, write, tmp_path):
    screen.show(write(TAGS, "tags.csv"))
    screen.click(BY_FILM)
    network = screen.open()
    user.operations.save(project := tmp_path / "tags.nodeloom")
    user.wait(lambda: not user.workspace.task.title)
    assert nodeloom.read(project).options == network.options != {}
    user.drop(*files)
    (source,) = [s for s in user.workspace.recent.sources() if s.title == "tags.csv"]
    user.session.open(source)
    user.wait(lambda: user.workspace.document.network.same_graph(network))


def test_a_slow_read_shows_progress_and_can_be_cancelled(user, files, monkeypatch):
    ended = threading.Event()

    def endless(file, separator):
        try:
            while not ended.wait(0.01):
                file.report(0.5)
        finally:
            ended.set()

    monkeypatch.setattr(reading, "read_cells", endless)
    user.session.open_files(files[:1])
    user.wait(lambda: user.window.reading.isVisible() and user.window.reading.bar.value() > 0)
    user.click("Cancel reading")
    assert ended.wait(10) and user.workspace.document is None and user.notice == ""


def test_add_labels_is_off_while_another_network_is_on_its_way(user, files, write):
    user.drop(*files)
    user.session.open_files([write(TAGS, "tags.csv")])
    assert not user.window.commands.actions["labels"].isEnabled()
    user.wait(lambda: user.workspace.loader.preview)
    assert not user.window.commands.actions["labels"].isEnabled()
