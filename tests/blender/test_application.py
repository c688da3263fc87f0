"""The real Blender, with its window. It runs only when named, and CLARION_BLENDER_APP is the command that starts it.

The screenshots are kept if CLARION_TEST_PICTURES names a folder.
"""

import json
import shlex
import shutil
import subprocess
import sys
import time
from os import environ
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab

HERE = Path(__file__).parent
WIDTH, HEIGHT = 1600, 1000
PATIENCE = 240  # seconds; drawing in software is slow


class Application:
    def __init__(self, process, folder, display):
        self.process, self.folder, self.display = process, folder, display

    def wait(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert self.process.poll() is None, f"Blender ended before {what}:\n{self.log()}"
            assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{self.log()}"
            time.sleep(0.05)
        return found

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def run(self, code):
        (self.folder / "code").write_text(code)
        (self.folder / "code").replace(self.folder / "request")
        self.wait((self.folder / "reply").exists, code)
        reply = json.loads((self.folder / "reply").read_text())
        (self.folder / "reply").unlink()
        assert "error" not in reply, reply["error"]
        return reply["result"]

    def value(self, expression):
        return self.run(f"result = {expression}")

    def until(self, expression):
        return self.wait(lambda: self.value(expression), expression)

    def xdotool(self, *words):
        subprocess.run(["xdotool", *map(str, words)], env=environ | {"DISPLAY": self.display}, check=True)
        self.settle()

    def settle(self):
        """Blender handles events and redraws between two requests."""
        for _ in range(2):
            self.run("")

    def box(self, editor):
        """The left, top, right and bottom of an editor on the screen."""
        x, y, width, height = self.value(
            f"[getattr(area({editor!r})['region'], n) for n in 'x y width height'.split()]"
        )
        return x, HEIGHT - y - height, x + width, HEIGHT - y

    def scroll_down(self):
        left, _, _, bottom = self.box("PROPERTIES")
        self.xdotool("mousemove", left + 4, bottom - 20)
        self.xdotool("click", "--repeat", 20, "--delay", 20, 5)

    def point_at(self, operator):
        """Blender tells no button's place, so the pointer climbs the Properties editor until it is over this one."""
        left, top, right, bottom = self.box("PROPERTIES")
        under_pointer = """
with bpy.context.temp_override(**area("PROPERTIES")):
    if bpy.ops.ui.copy_python_command_button.poll():
        bpy.ops.ui.copy_python_command_button()
        result = bpy.context.window_manager.clipboard"""
        self.scroll_down()
        for y in range(bottom - 5, top, -14):
            self.xdotool("mousemove", (left + right) // 2, y)
            if self.run(under_pointer) == f"bpy.ops.{operator}()":
                return
        self.screenshot("no-button")
        pytest.fail(f"there is no button for {operator}")

    def screenshot(self, name):
        """Blender's own is black under Xvfb. It returns the 3D viewport, as RGB."""
        self.settle()
        picture = ImageGrab.grab(xdisplay=self.display)
        folder = Path(environ.get("CLARION_TEST_PICTURES", self.folder))
        folder.mkdir(parents=True, exist_ok=True)
        picture.save(folder / f"blender-{name}.png")
        return np.array(picture.convert("RGB").crop(self.box("VIEW_3D")), int)


@pytest.fixture
def application(request, tmp_path):
    command = environ.get("CLARION_BLENDER_APP")
    assert command, "set CLARION_BLENDER_APP to the command that starts Blender; see docs/blender.md"
    assert shutil.which("Xvfb") and shutil.which("xdotool"), "install Xvfb and xdotool"
    display = request.getfixturevalue("display")
    subprocess.run(
        [sys.executable, HERE.parents[1] / "blender/build.py", "--platform=this", f"--out={tmp_path}"], check=True
    )
    (tmp_path / "user").mkdir()
    variables = {name: value for name, value in environ.items() if name not in ("PYTHONPATH", "CLARION_DEVICE")}
    # The system's drivers stay visible, as the zip's PoCL cannot compile for the newest processors.
    variables["BLENDER_USER_RESOURCES"] = str(tmp_path / "user")
    options = ["--factory-startup", "-noaudio", "--window-geometry", 0, 0, WIDTH, HEIGHT]
    script = ["--python", shutil.copy(HERE / "remote.py", tmp_path), "--", tmp_path]
    words = [*shlex.split(command), *map(str, options + script)]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(words, env=variables | {"DISPLAY": display}, stdout=log, stderr=log) as process,
    ):
        try:
            yield Application(process, tmp_path, display)
        finally:
            process.kill()


@pytest.mark.timeout(900)
def test_a_user_installs_plays_and_bakes(application, tmp_path):
    app = application
    (archive,) = tmp_path.glob("*.zip")
    app.run(f"bpy.ops.extensions.package_install_files(filepath={str(archive)!r}, repo='user_default')")
    app.until("'bl_ext.user_default.clarion' in bpy.context.preferences.addons")
    app.run("import bl_ext.user_default.clarion as extension; bpy.data.objects.remove(bpy.data.objects['Cube'])")
    empty = app.screenshot("empty")

    app.run("bpy.ops.clarion.add_system(); system = bpy.context.object; scene = bpy.context.scene")
    app.until("setattr(area('PROPERTIES')['area'].spaces[0], 'context', 'PHYSICS') or True")
    app.run(f"bpy.ops.wm.save_as_mainfile(filepath={str(tmp_path / 'shot.blend')!r})")
    left, top, right, bottom = app.box("VIEW_3D")
    app.xdotool("mousemove", (left + right) // 2, (top + bottom) // 2, "key", "space")
    app.until("scene.frame_current >= 24 or system.clarion.problem")
    app.xdotool("key", "space")
    app.until("not bpy.context.screen.is_animation_playing")
    assert app.value("system.clarion.problem") == ""
    frame, count = app.value("scene.frame_current, len(extension.display.point_mesh.mesh_of(system).vertices)")
    assert count == pytest.approx(4000 * min(frame / 24, 1.6), abs=2)
    app.run("scene.frame_set(24); system.select_set(False)")
    played = app.screenshot("played")

    # The fountain's top is 8² / 2g = 3.3 m above the origin, on a background that was empty.
    project = "list(view3d_utils.location_3d_to_region_2d(bpy.context.region, bpy.context.region_data, {}))"
    app.run("from bpy_extras import view3d_utils")
    changed = abs(played - empty).max(axis=2)[::-1] > 25
    for height, is_covered in (2.7, True), (5, False):
        x, y = map(int, app.value(project.format((0, 0, height))))
        cover = changed[y - 8 : y + 8, x - 20 : x + 20].mean()
        assert cover > 0.5 if is_covered else cover < 0.01, f"{cover:.0%} of the picture is covered at {height} m"

    app.run("system.clarion.frame_end = 100_000")
    app.point_at("clarion.bake")
    app.xdotool("click", 1)
    app.until("extension.output.baking.Baking.current and extension.output.baking.Baking.current.done > 30")
    app.screenshot("baking")
    app.xdotool("key", "Escape")
    app.until("not extension.output.baking.Baking.current")
    files = sorted(tmp_path.glob("shot_clarion/*/*.npz"))
    assert len(files) > 30 and app.value("extension.simulating.bakes.frames(system)") == list(range(1, len(files) + 1))
    assert app.value("scene.frame_current") == 24
    app.run("system.clarion.gravity = 0; scene.frame_set(25); scene.frame_set(24)")
    baked = app.screenshot("baked")
    assert (abs(baked - played).max(axis=2) > 25).mean() < 0.002

    app.point_at("clarion.free_bake")
    app.xdotool("click", 1)
    app.until("not system.clarion.bake_folder")
    assert not (tmp_path / "shot_clarion").exists()

    app.run("bpy.ops.object.effector_add(type='TEXTURE'); bpy.context.view_layer.objects.active = system")
    app.until("'Texture field has no effect' in system.clarion.problem")
    app.screenshot("warning")

    assert "Traceback" not in app.log(), app.log()
    app.run("bpy.app.timers.register(lambda: bpy.ops.wm.quit_blender() and None, first_interval=0.5)")
    assert app.process.wait(PATIENCE) == 0, app.log()
