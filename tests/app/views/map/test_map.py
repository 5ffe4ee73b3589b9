from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from PySide6.QtCore import QPoint, QPointF, QRect, Qt
from PySide6.QtGui import QColor, QImage, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

import nodeloom
from map_use import (
    NO_BUTTON,
    NO_KEY,
    click,
    click_legend,
    drag,
    drawn,
    export_map,
    hover,
    is_in_view,
    legend_of,
    pixel_of,
)
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.drawing.properties import channel_titles, encode
from nodeloom.network.adjacency import degrees
from nodeloom.projection.settings import MapSettings
from nodeloom_app.state.map.controller import UmapState
from nodeloom_app.views.map.view import MapView

Key, SHIFT, CONTROL = Qt.Key, Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
ALL_NODES = np.arange(300)


@pytest.fixture
def view(user, files, monkeypatch):
    monkeypatch.setattr("nodeloom_app.state.map.renderer.FRAME_SECONDS", 0.05)
    monkeypatch.setattr("nodeloom_app.views.map.canvas._ANIMATION_SECONDS", 0.05)
    user.workspace.mapper.choose(MapSettings(method="pca"))
    user.drop(*files)
    user.type("dim", "8")
    user.train()
    drawn(user)
    return user.window.map.view


def colour_at(view, pixel):
    return view.grab().toImage().pixelColor((pixel * view.devicePixelRatio()).toPoint())


def test_points_have_their_colour_and_answer_to_hover_drag_and_wheel(user, view):
    scatter, nodes = drawn(user), user.workspace.document.network.nodes
    node = int(scatter.positions[0].argmin())
    at, fitted = pixel_of(user, node), view.viewport
    expected = QColor(int(scatter.colours[scatter.nodes == node][0]))
    assert abs(colour_at(view, at).hue() - expected.hue()) < 8
    hover(user, at)
    assert view.card.isVisible() and view.card.title.text() == nodes.ids[node]
    assert "<b>g" in view.card.text.text()
    assert view.card.text.textFormat() == Qt.TextFormat.PlainText

    turn = QPoint(), QPoint(0, 480), NO_BUTTON, NO_KEY, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(view, QWheelEvent(at, at, *turn))
    assert view.viewport.scale > 2 * fitted.scale
    drag(user, at, at + QPointF(40, 30))
    assert (pixel_of(user, node) - at - QPointF(40, 30)).manhattanLength() < 0.01
    user.click("Fit the map")
    drawn(user)
    assert view.viewport == fitted and len(user.workspace.selection.nodes) == 0


def test_boxes_and_lassos_select_add_and_subtract_only_what_is_shown(user, view):
    selection = user.workspace.selection
    # Beside the inspector, a narrow map would have its nodes less than a pixel apart.
    user.window.resize(1360, 720)
    click_legend(user, 0)
    shown = drawn(user).shown
    assert shown.sum() == 200

    def sweep(fraction, keys=NO_KEY, as_box=False):
        """Go round so many of the nodes that lie furthest left."""
        drawn(user)
        x = view.locate(ALL_NODES)[:, 0]
        ordered = np.sort(x[shown])[int(200 * fraction) :][:30]
        gap = np.diff(ordered).argmax()
        right, bottom = float(ordered[gap : gap + 2].mean()), view.height()
        corners = (0, 0), (right, 0), (right, bottom), (0, bottom)
        drag(user, *(QPointF(*corner) for corner in corners[:: 1 + as_box]), keys=keys)
        return set(np.flatnonzero(x < right))

    user.click("Select with a box")
    wanted = sweep(0.2, as_box=True)
    assert set(selection.nodes) == wanted
    user.click("Select with a lasso")
    wanted |= sweep(0.7, SHIFT)
    wanted -= sweep(0.1, CONTROL)
    assert set(selection.nodes) == wanted and len(wanted) > 50
    assert shown[selection.nodes].all()


def selected(user):
    drawn(user)
    return set(user.workspace.selection.nodes.tolist())


@pytest.mark.parametrize("way", ["row", "only one row", "size"])
def test_no_way_of_selecting_many_takes_hidden_nodes(user, view, way):
    selection, table = user.workspace.selection, user.workspace.node_table
    search = user.window.search
    if way == "size":
        view.styler.choose(colour="none", size="label")
    click_legend(user, 1, SHIFT if way == "only one row" else NO_KEY)
    shown = set(drawn(user).nodes.tolist())
    assert len(shown) == (100 if way == "only one row" else 200)

    user.do("all")
    assert selected(user) == shown
    selection.pick(node := min(shown))
    user.do("invert")
    assert selected(user) == shown - {node}
    with user.qtbot.waitSignal(selection.changed):
        user.do("grow")
    assert selected(user) == shown

    selection.pick(None)
    assert user.window.table.model().rowCount() == len(shown)
    table.select_rows(0, len(table.rows) - 1)
    assert selected(user) == shown

    selection.pick(None)
    user.qtbot.keyClicks(search, "n")
    user.wait(search.popup.isVisible)
    assert search.note.text() == f"The map hides {300 - len(shown)} matches"
    user.qtbot.keyClick(search, Key.Key_Return, SHIFT)
    assert selected(user) == shown == set(drawn(user).nodes.tolist())


def test_nodes_hidden_while_selected_are_neither_labelled_nor_exported(user, view, tmp_path):
    hidden = next(iter(legend_of(user)))
    user.do("all")
    for n_selected in (200, 300, 200):
        click_legend(user, 0)
        assert len(selected(user)) == n_selected
    user.operations.export(tmp_path / "some.csv", only_selected=True)
    user.wait(lambda: "Exported 200 vectors" in user.notice)
    assert hidden not in pl.read_csv(tmp_path / "some.csv")["label"]
    user.session.label("mine")
    assert legend_of(user) == {"mine": 200, hidden: 100}


def test_picking_a_hidden_node_by_name_shows_it_again(user, view):
    click_legend(user, 0)
    click_legend(user, 1)
    node = int(np.flatnonzero(~drawn(user).shown)[0])
    user.workspace.reveal(node)
    assert selected(user) == {node} and len(drawn(user).nodes) == 200 and "again" in user.notice
    assert is_in_view(user, [node])


def colours_of(user):
    drawn(user)
    return {line.title: line.colour for line in user.window.map.legend.rows.lines if line.aspect}


def give_label(user, nodes, name):
    user.workspace.selection.select(np.sort(nodes).astype(np.int32))
    user.session.label(name)


@pytest.mark.slow
def test_a_class_keeps_its_colour_through_edits_predictions_runs_and_new_nodes(user, view, write):
    workspace, colours = user.workspace, colours_of(user)

    def check():
        now = colours_of(user)
        assert len(set(now.values())) == len(now)
        assert now == {title: colours.setdefault(title, now[title]) for title in now}

    codes = workspace.document.network.nodes.labels.classes.codes
    first, second, third = (np.flatnonzero(codes == code) for code in range(3))
    for nodes, name in ((np.r_[second[:70], third[:60]], "large"), (first, None)):
        give_label(user, nodes, name)
        check()
    for step in (
        workspace.undo_stack.undo,
        workspace.undo_stack.undo,
        workspace.undo_stack.redo,
        workspace.undo_stack.redo,
    ):
        step()
        check()
    user.wait(lambda: workspace.predictor.predictions)
    user.pick("Colour by", "Predicted")
    check()
    user.pick("Colour by", "Known")
    user.train("Train again")
    check()
    user.session.add_nodes([write("source,target\nn1,new\n", "new.csv")])
    user.wait(lambda: "Added" in user.notice)
    check()


def test_given_labels_keep_their_colours_when_reopened(user, view, tmp_path):
    workspace, path = user.workspace, tmp_path / "work.nodeloom"
    for nodes, name in ((ALL_NODES[290:], "small"), (ALL_NODES[:150], "large")):
        give_label(user, nodes, name)
    colours = colours_of(user)
    user.operations.save(path)
    user.wait(lambda: not workspace.task.title)
    channel = encode(NodeColumns(nodeloom.Project.open(path).network), "label")
    assert {row.title: view.styler.style.palette.colour(row) for row in channel.entries} == colours


def test_a_click_brings_out_a_node_with_its_edges_and_dims_the_rest(user, view):
    scatter, links = drawn(user), user.workspace.document.network.links
    node, other = int(scatter.positions[0].argmin()), int(scatter.positions[0].argmax())
    bright = colour_at(view, pixel_of(user, other))
    assert len(scatter.edges) == len(links.sources)
    click(user, pixel_of(user, node))
    assert user.workspace.selection.node == node
    incident = (links.sources == node) | (links.targets == node)
    np.testing.assert_array_equal(drawn(user).edges, np.c_[links.sources, links.targets][incident])
    canvas = user.window.theme.colour("canvas").lightness()
    dimmed = colour_at(view, pixel_of(user, other))
    assert abs(dimmed.lightness() - canvas) < abs(bright.lightness() - canvas) / 2
    click(user, pixel_of(user, other), CONTROL)
    click(user, pixel_of(user, node), CONTROL)
    assert user.workspace.selection.node == other


def test_the_keyboard_reveals_pans_zooms_selects_and_filters(user, view):
    press, fitted = user.qtbot.keyClick, view.viewport
    user.workspace.selection.pick(7, reveal=True)
    at = pixel_of(user, 7)
    assert is_in_view(user, [7]) and view.viewport != fitted
    press(view, Key.Key_Up)
    assert pixel_of(user, 7).y() == pytest.approx(at.y() + 60, abs=0.01)
    scale = view.viewport.scale
    press(view, Key.Key_Plus)
    assert view.viewport.scale > scale
    user.workspace.selection.pick(None)
    press(view, Key.Key_Home)
    drawn(user)
    assert view.viewport == fitted

    rows = user.window.map.legend.rows
    rows.setCurrentRow(1)
    for key, n_shown in ((Key.Key_Space, 200), (Key.Key_Return, 100), (Key.Key_Return, 300)):
        press(rows, key)
        assert len(drawn(user).nodes) == n_shown


@pytest.mark.slow
def test_a_revealed_node_stays_in_view_on_another_map_until_the_user_moves(user, view):
    workspace = user.workspace
    user.type("seed", "5")
    user.train("Train again")
    drawn(user)
    workspace.reveal(7)

    drawn(user)
    workspace.run_list.show(0)
    assert is_in_view(user, [7]) and not view.camera.is_following
    workspace.timeline.seek(0)
    assert is_in_view(user, [7])
    view.camera.go(moved := view.viewport.panned(5, 5))
    workspace.timeline.seek(99)
    drawn(user)
    assert view.viewport == moved


def test_the_caption_speaks_of_umap_only_while_the_map_waits_for_it(user, view):
    mapper, record = user.workspace.mapper, user.workspace.trainer.result
    mapper.umap_state = UmapState.FAILED
    for method in ("PCA", "UMAP"):
        mapper.show(replace(record, map=replace(record.map, method=method, settings=MapSettings())))
        drawn(user)
        assert ("UMAP" in user.window.map.caption.text()) == (method == "PCA")


def test_listed_nodes_have_their_colour_on_the_map(user, view):
    nearest = user.window.inspector.nearest
    user.workspace.selection.pick(7)
    user.wait(lambda: nearest.names)
    for key in ("label", "degree"):
        view.styler.choose(colour=key)
        style = drawn(user).style
        icon = nearest.view.pairs.index(0, 0).data(Qt.ItemDataRole.DecorationRole)
        wanted = style.palette.colours(style.colour)[style.colour.codes[nearest.rows[0]]]
        assert icon.pixmap(8).toImage().pixelColor(4, 4) == QColor(wanted)


def test_a_notice_covers_no_control_of_the_map_or_the_inspector(user, view):
    window = user.window
    window.resize(1280, 720)
    user.workspace.selection.pick(7)
    user.session.label("seven")
    drawn(user)
    for widget in (*filter(QWidget.isVisible, view.overlays), window.inspector):
        box = QRect(widget.mapTo(window.centralWidget(), QPoint()), widget.size())
        assert user.notice and not box.intersects(window.banner.geometry())
    user.click("Undo")
    assert "seven" not in user.workspace.document.network.nodes.labels.classes.names


def test_every_available_property_gives_colours_and_sizes(user, view):
    box, styler = user.window.map.legend.colour_by, view.styler
    assert {"none", "label", "cluster", "degree", "trust"} < set(channel_titles(styler.columns))
    for at in range(1, box.count()):
        user.pick("Colour by", box.itemText(at))
        assert sum(legend_of(user).values()) == 300
        assert drawn(user).style.colour.title == box.itemText(at)
    styler.choose(size="degree")
    scatter = drawn(user)
    by_degree = scatter.sizes[np.argsort(degrees(scatter.style.network)[scatter.nodes])]
    assert (np.diff(by_degree) >= 0).all() and by_degree[-1] > 2 * by_degree[0]
    assert user.window.map.trust.text() == user.workspace.diagnostics.trust.summary


def test_the_projection_is_chosen_in_a_form_that_refuses_nonsense(user, view):
    form, before = user.window.map.settings, drawn(user).positions
    user.click("Projection…")
    assert not form.fields["neighbours"].isVisible()
    for text in ("0", "3"):
        form.fields["y_component"].setText(text)
        user.click("Map again")
        assert form.isVisible() == form.error_label.isVisible() == (text == "0")
    scatter = drawn(user)
    assert scatter.order.layout.settings.y_component == 3 and not np.allclose(
        scatter.positions, before
    )


def test_linked_maps_move_together(user, view):
    other = MapView(user.workspace, view.styler, view.theme)
    user.qtbot.addWidget(other)
    view.link(other)
    other.resize(view.size())
    other.show()
    other.show_layout(user.workspace.mapper.map_frame.layout)
    other.zoom(3)
    user.wait(lambda: other.is_settled and view.is_settled)
    np.testing.assert_array_equal(other.locate(ALL_NODES), view.locate(ALL_NODES))
    assert not view.camera.is_following


def test_a_search_shows_a_node_with_its_neighbours_and_proposed_links(user, view):
    workspace, search = user.workspace, user.window.search
    links = workspace.document.network.links
    view.zoom(40)
    user.qtbot.keyClicks(search, "n137")
    user.wait(search.popup.isVisible)
    user.qtbot.keyClick(search, Key.Key_Return)
    user.wait(lambda: workspace.recommender.links)
    node = workspace.selection.node
    ends = np.c_[links.sources, links.targets]
    wanted = [*ends[(ends == node).any(axis=1)].ravel(), *workspace.recommender.links.others]
    assert len(set(wanted)) > 15 and is_in_view(user, wanted)
    user.window.resize(1100, 620)
    user.settle()
    assert is_in_view(user, wanted)


def test_the_window_exports_what_it_shows(user, view, tmp_path):
    hidden, *shown = legend_of(user)
    click_legend(user, 0)
    scatter = drawn(user)
    for name in ("map.svg", "map.png", "map.csv"):
        export_map(user, tmp_path / name)
    svg = ElementTree.parse(tmp_path / "map.svg")
    assert len(svg.findall(".//{*}circle")) == 200 + 2
    texts = {text.text for text in svg.findall(".//{*}text")}
    assert {*shown, "Known labels"} <= texts and hidden not in texts
    np.testing.assert_allclose(
        pl.read_csv(tmp_path / "map.csv")["x", "y"], scatter.positions.T, 1e-6
    )


def test_the_figure_dialog_previews_what_it_saves_and_refuses_nonsense(user, view, tmp_path):
    dialog = user.window.map.figure
    user.click("Export the map…")
    dialog.fields["width"].setText("5")
    user.wait(lambda: not dialog.save.isEnabled())
    assert "width" in dialog.note.text().lower()
    for name, text in {"width": "500", "height": "400", "font_size": "20", "title": "Hi"}.items():
        dialog.fields[name].setText(text)
    user.pick("Theme", "Dark")
    user.pick("Palette", "Okabe")
    user.wait(dialog.save.isEnabled)
    export_map(user, tmp_path / "map.png")
    image = QImage(tmp_path / "map.png")
    assert f"{image.width():,} by {image.height():,} pixels" in dialog.note.text()
    image.setDevicePixelRatio(2)
    assert image == dialog.preview.image and image.pixelColor(0, 0).lightness() < 30


def test_a_reopened_project_keeps_its_colours_zoom_and_timeline(user, view, tmp_path):
    workspace, path = user.workspace, tmp_path / "work.nodeloom"
    view.styler.choose(colour="degree", size="label", edges=False)
    legend_of(user)
    click_legend(user, 1)
    view.camera.go(view.viewport.zoomed(3, 100, 200))
    shown, options, stops = drawn(user).shown, view.styler.options, workspace.timeline.stops
    before, first = view.viewport, workspace.timeline.frames[workspace.trainer.key][0].layout
    user.operations.save(path)
    user.wait(lambda: not workspace.task.title)
    view.styler.choose(colour="", size="none", edges=True, hidden=frozenset())
    view.fit()

    user.drop(path)
    np.testing.assert_array_equal(drawn(user).shown, shown)
    assert view.styler.options == options and not shown.all()
    now = view.viewport
    assert (now.x, now.y, now.scale) == pytest.approx((before.x, before.y, before.scale))
    assert {stops[0], stops[-1]} <= set(workspace.timeline.stops) <= set(stops)
    workspace.timeline.seek(0)
    np.testing.assert_array_equal(workspace.mapper.map_frame.layout.positions, first.positions)


def test_a_finished_loss_curve_leaves_its_room_to_the_map_until_asked_for(user, view):
    monitor, tall = user.window.monitor, view.height()
    assert monitor.scrubber.isVisible() and not monitor.loss.isVisible()
    user.click("Show the loss")
    user.wait(lambda: monitor.loss.isVisible() and view.height() < tall - 80)
    user.click("Hide the loss")
    user.wait(lambda: view.height() == tall)
    user.start_long_run()
    user.wait(monitor.loss.isVisible)
