"""Runs the tutorial in JupyterLab, in headless Chromium, and uses it with the mouse."""

import io
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.long

TUTORIAL = Path(__file__).parents[2] / "examples/tutorial.ipynb"
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # so that every cell is in the page
}
SERVER_OPTIONS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--expose-app-in-browser",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--ServerApp.terminals_enabled=False",
    "--ServerApp.jpserver_extensions=jupyter_lsp=False",
]
BROWSER_OPTIONS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return result


@pytest.fixture
def server(need, tmp_path):
    """The address of the tutorial's copy, on a server that has only this test's settings."""
    need(module="jupyterlab")
    home, token = tmp_path / "jupyter", secrets.token_hex(16)
    for name, values in SETTINGS.items():
        path = home / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    shutil.copy(TUTORIAL, tmp_path)
    variables = {f"JUPYTER_{name.upper()}_DIR": str(home / name) for name in ("config", "data", "runtime")}
    variables |= {"JUPYTER_TOKEN": token, "IPYTHONDIR": str(home / "ipython")}
    # Under pytest, ipykernel would not capture what C code prints.
    variables = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"} | variables
    command = [sys.executable, "-m", "jupyterlab", *SERVER_OPTIONS]
    with subprocess.Popen(command, cwd=tmp_path, env=variables) as process:
        try:
            info = home / f"runtime/jpserver-{process.pid}.json"
            port = json.loads(until(lambda: info.exists() and info.read_text()))["port"]
            yield f"http://127.0.0.1:{port}/doc/tree/{TUTORIAL.name}?token={token}"
        finally:
            process.terminate()


@pytest.fixture
def lab(need, server):
    need(program="chromium")
    need(module="playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_OPTIONS)
        page = browser.new_page(viewport={"width": 1300, "height": 700})
        page.set_default_timeout(60_000)
        page.goto(server)
        yield Lab(page)
        browser.close()


class Lab:
    def __init__(self, page):
        self.page = page
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'")

    def command(self, name):
        self.page.evaluate("async name => { await window.jupyterapp.commands.execute(name) }", name)

    def cell(self, text):
        cell = self.page.locator(".jp-CodeCell").filter(has=self.page.locator(".cm-content", has_text=text))
        cell.evaluate("cell => cell.scrollIntoView({block: 'end'})")
        return cell

    def run(self, source):
        """Runs the source in the first cell, and returns its output."""
        self.page.evaluate(
            """source => {
                const notebook = window.jupyterapp.shell.currentWidget.content
                notebook.activeCellIndex = 1
                notebook.activeCell.model.sharedModel.setSource(source)
            }""",
            source,
        )
        self.command("notebook:run-cell")
        # The page shows an output some frames later, but the cell's model has it once the command ends.
        outputs = self.page.evaluate(
            "window.jupyterapp.shell.currentWidget.content.model.cells.get(1).outputs.toJSON()"
        )
        return "".join("".join(output.get("text") or output.get("traceback", "")) for output in outputs).strip()

    def drag(self, element, start, end):
        """From one fraction of its width to another."""
        element.scroll_into_view_if_needed()
        box, mouse = element.bounding_box(), self.page.mouse
        mouse.move(box["x"] + start * box["width"], y := box["y"] + box["height"] / 2)
        mouse.down()
        mouse.move(box["x"] + end * box["width"], y, steps=4)
        mouse.up()


def picture(cell):
    return np.array(Image.open(io.BytesIO(cell.locator("img.renderview-view").screenshot())).convert("RGB"), int)


def changed(before, after):
    return (abs(after - before).max(axis=2) > 40).mean()


def settled(cell):
    def twice_the_same():
        first = picture(cell)
        time.sleep(0.5)
        return [first] if changed(first, picture(cell)) < 0.001 else None

    return until(twice_the_same)[0]


def pause(cell):
    cell.get_by_role("button", name="Pause").click()
    cell.get_by_role("button", name="Play").wait_for()
    return settled(cell)


def slider(cell, label):
    return cell.locator(f".widget-hbox:has(> .widget-label:text-is('{label}')) .noUi-base")


def test_the_tutorial(lab, tmp_path):
    page = lab.page
    lab.command("notebook:run-all-cells")
    assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts() == []
    assert "49." in lab.cell("square[8](x)").inner_text()
    page.get_by_text("item 1 holds 1.0").wait_for()
    for still in "notebook.show(", "render.Splatter(":
        assert lab.cell(still).locator(".jp-RenderedImage img").count() == 1

    for playing in "play(pond", 'play("lorenz"':
        cell = lab.cell(playing)
        cell.get_by_text("fps").wait_for()
        first = picture(cell)
        until(lambda cell=cell, first=first: changed(first, picture(cell)) > 0.02)
        assert not cell.get_by_alt_text("A still frame").is_visible()

    cell = lab.cell("play(rings)")
    before = pause(cell)
    lab.drag(slider(cell, "spacing"), 0.26, 0.9)
    until(lambda: changed(before, picture(cell)) > 0.3)

    cell = lab.cell("play(system)")
    before = pause(cell)
    lab.drag(cell.locator("img.renderview-view"), 0.3, 0.55)
    until(lambda: changed(before, picture(cell)) > 0.02)
    turned = settled(cell)
    page.mouse.wheel(0, -400)
    until(lambda: changed(turned, picture(cell)) > 0.02)
    cell.locator("select").first.select_option("render")
    bright = settled(cell)
    lab.drag(slider(cell, "exposure"), 0.125, -0.1)
    until(lambda: changed(bright, picture(cell)) > 0.02)
    assert settled(cell).mean() < 0.9 * bright.mean()
    camera = json.loads(lab.run("c = viewer.records['camera']; print([c.azimuth, c.zoom])"))
    assert lab.run("print(spray.rate)") == "30000.0"  # showing a slider changes nothing
    assert camera == pytest.approx([35 - 0.25 * 640 * 180 / 360, 1.12**4], rel=0.03)

    # A cell that is run again closes its viewer, and frees what that held.
    play = "again = notebook.play('lorenz', particles=1000)"
    lab.run(play)
    count = "print(again, ctx.live_objects()['Buffer'])"
    held = lab.run(count)
    lab.run(play)
    assert lab.run(count).split()[-2:] == held.split()[-2:] and "closed" in held

    assert "]:3: error" in lab.run("%%opencl\nkernel void f() {\n    int x = ;\n}").splitlines()[0]

    # Without its kernel, the saved notebook still has its pictures.
    lab.command("docmanager:save")
    page.evaluate("window.jupyterapp.serviceManager.sessions.stopIfNeeded('tutorial.ipynb')")
    page.reload()
    stills = page.get_by_alt_text("A still frame")
    until(lambda: stills.count() == 4)
    for still in stills.all():
        assert np.array(Image.open(io.BytesIO(still.screenshot())).convert("L")).std() > 3
