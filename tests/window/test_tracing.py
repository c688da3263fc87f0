import numpy as np
import pytest

from clarion import particles, render
from clarion.scene import Scene
from clarion.scene.viewer import Viewer


def test_a_window_refines_until_the_camera_moves(open_window):
    window, ball, counts = open_window((400, 120), frames=5), render.Sphere(color="#ff0000"), []
    for frame in window:
        window.camera.azimuth += 10 * (frame == 3)
        window.trace(ball)
        counts.append(int(window.status.partition(" sample")[0].split()[-1]))
    assert counts == [1, 2, 3, 1, 2]
    red, green = window.read()[60, 200, :2].astype(int)
    assert red > 2 * green


@pytest.mark.long
def test_solids_hide_the_particles_that_are_drawn_with_them(open_window):
    window = open_window((400, 120), frames=2)
    window.look.mode, window.camera = "opaque", render.Camera(position=(0, -5, 0), target=(0, 0, 0))
    system = particles.System(window.context, 2, appearance=particles.Appearance(colors=["#00ff00"], size=0.3))
    system.add([(0, 2, 0), (2, 0, 0)], np.zeros((2, 3)))
    for _ in window:
        window.draw(system, 0, solids=render.Sphere(color="#ff0000", material="metal"))
    assert window.read()[60, [200, 276], :3].argmax(axis=1).tolist() == [0, 1]


def test_a_mesh_file_is_shown_and_keeps_its_up_when_saved(open_window, tmp_path):
    path = tmp_path / "m.obj"
    path.write_text("v 0 0 0\nv 1 0 0\nv 0 4 0\nf 1 2 3\n")
    window = open_window((400, 120), frames=3)
    viewer = Viewer(window, Scene(path, up="y"), particles=None, fps=None)
    path.write_text("v 0 0 0\nv 2.0 0 0\nv 0 4 0\nf 1 2 3\n")
    viewer.editor.saving.poll()
    for _ in window:
        viewer.step()
    assert window.error is None and "4 samples" in window.status
    assert viewer.player.solids[0].mesh.bounds[1].tolist() == [0.25, 0, 0.5]
    assert (window.read() == viewer.player.read()).all()
