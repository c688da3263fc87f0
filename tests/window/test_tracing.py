from clarion import render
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
