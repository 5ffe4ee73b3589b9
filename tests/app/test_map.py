import multiprocessing

import networkx
import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication

import nodeloom
from nodeloom_app.state.mapper import UmapState
from nodeloom_app.views.colouring import OTHER, UNLABELLED, colour_nodes

NO_BUTTON, NO_KEY = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier


def settle(user):
    mapper, view = user.session.mapper, user.window.map.view
    user.wait(lambda: mapper.umap_state is not UmapState.LOADING and mapper.is_settled, 300)
    user.wait(lambda: np.allclose(view.points.positions, mapper.scene.frame.positions, atol=1e-6))
    return mapper.scene


def test_a_quick_run_is_replayed_from_pca_to_umap(user, files):
    mapper, scenes = user.session.mapper, {}
    user.wait(lambda: mapper.umap_state is UmapState.READY, 300)
    mapper.changed.connect(lambda: scenes.setdefault(mapper.scene))
    user.drop(*files)
    result = user.train()
    assert not mapper.is_settled
    settle(user)
    scenes = [scene for scene in scenes if scene]
    done = [scene.done for scene in scenes]
    assert len(scenes) > 10
    assert done == sorted(done)
    assert (done[0], done[-1]) == (0, result.history[-1].done)
    assert (scenes[0].frame.method, scenes[-1].frame.method) == ("PCA", "UMAP")


def test_points_are_drawn_in_their_colour_and_answer_to_hover_and_zoom(user, files):
    panel, view = user.window.map, user.window.map.view
    user.drop(*files)
    user.train()
    user.session.mapper.skip_ahead()
    frame = settle(user).frame
    nodes = user.session.opened.network.nodes
    point = int(frame.positions[:, 0].argmin())
    at = QPointF(view.mapFromScene(view.box.mapViewToScene(QPointF(*frame.positions[point]))))

    expected = user.window.theme.class_colours()[colour_nodes(nodes).colours[frame.nodes[point]]]
    drawn = view.grab().toImage().pixelColor(at.toPoint() * view.devicePixelRatio())
    assert abs(drawn.hue() - expected.hue()) < 8

    move = QMouseEvent(QEvent.Type.MouseMove, at, at, NO_BUTTON, NO_BUTTON, NO_KEY)
    QApplication.sendEvent(view.viewport(), move)
    assert panel.card.isVisible()
    assert panel.card_title.text() == nodes.ids[frame.nodes[point]]
    assert "<b>g" in panel.card_text.text()
    for text in (panel.card_text, panel.legend.rows[0][1]):
        assert text.textFormat() == Qt.TextFormat.PlainText

    fitted = view.box.viewRect()
    on_screen = QPointF(view.viewport().mapToGlobal(at.toPoint()))
    turn = QPoint(), QPoint(0, 480), NO_BUTTON, NO_KEY, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(view.viewport(), QWheelEvent(at, on_screen, *turn))
    assert view.box.viewRect().width() < 0.8 * fitted.width()
    user.click("Fit the map")
    assert view.box.viewRect() == fitted


def test_training_goes_on_with_pca_if_the_umap_process_dies(user, files):
    mapper = user.session.mapper
    user.wait(lambda: mapper.umap_state is UmapState.READY, 300)
    for process in multiprocessing.active_children():
        process.kill()
    user.drop(*files)
    assert user.train().finished
    mapper.skip_ahead()
    assert settle(user).frame.method == "PCA"
    assert "UMAP has stopped" in user.window.map.caption.text()


def test_ten_classes_get_colours_and_the_rest_grey():
    graph = networkx.empty_graph(79)
    classes = [f"c{size}" for size in range(1, 13) for _ in range(size)]
    networkx.set_node_attributes(graph, dict(enumerate(classes)), "group")
    legend = colour_nodes(nodeloom.read(graph).nodes).legend
    assert legend[0] == (0, "c12", 12)
    assert legend[10:] == [(OTHER, "2 others", 3), (UNLABELLED, "unlabelled", 1)]


def test_the_map_moves_again_as_soon_as_a_long_run_goes_on(user, files):
    mapper = user.session.mapper
    user.drop(*files)
    user.start_long_run()
    stopped_at = user.train("Stop").history[-1].done
    user.wait(lambda: mapper.is_settled)
    user.session.show_run(0)
    user.click("Continue")
    user.wait(lambda: mapper.scene.done > stopped_at)


def test_points_that_all_but_coincide_are_drawn_as_one(user, write):
    user.drop(write("a,b\n"))
    panel, view = user.window.map, user.window.map.view
    panel._restyle(user.session.opened.network, np.arange(2))
    view.glide_to(np.float32([[0, 0], [1e-38, 0]]))
    assert not view.grab().isNull() and view.box.viewRect().width() > 1
