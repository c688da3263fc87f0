"""A viewer's widgets, and their place in the notebook.

There are two outputs: the widgets, and a still picture that their style sheet hides. A saved notebook has no widgets,
so it shows the still.
"""

from __future__ import annotations

import base64
import html
import io
import uuid
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
import numpy as np
from IPython.core.getipython import get_ipython
from IPython.display import display
from IPython.utils.capture import capture_output
from jupyter_rfb import RemoteFrameBuffer
from PIL import Image

from clarion.notebook._fitting import resized
from clarion.notebook._panel import Panel, close_all
from clarion.notebook._subjects import Pixels

_BAR_WIDTH = 500


class Canvas(RemoteFrameBuffer):
    """It asks for a frame only while it is in view and the browser has kept up. `send_frame` answers."""

    on_request: Callable[[], None]
    on_event: Callable[[dict[str, Any]], None]

    def __init__(self, size: tuple[int, int]) -> None:
        with capture_output():  # It would display an empty log, which a saved notebook shows as an error.
            super().__init__(css_width=f"{size[0]}px", css_height=f"{size[1]}px", resizable=False)
        self.children = [self._output_context]  # so that `close_all` closes that log

    def get_frame(self) -> None:
        self.on_request()

    def handle_event(self, event: dict[str, Any]) -> None:
        self.on_event(event)


class Page:
    def __init__(self, size: tuple[int, int], panel: Panel) -> None:
        self.size, self._id = size, f"clarion-{uuid.uuid4().hex}"
        self.canvas = Canvas(size)
        self.pause, self.restart, self.home = (
            widgets.Button(description=text, layout={"width": "auto", "min_width": "70px", "flex": "none"})
            for text in ("Pause", "Restart", "Reset view")
        )
        self.status, self._message = widgets.Label(), widgets.HTML()
        hider = widgets.HTML(f"<style>.{self._id} {{ display: none !important }}</style>", layout={"display": "none"})
        left = widgets.VBox([self.canvas, widgets.HBox([self.pause, self.restart, self.home, self.status])])
        left.layout.width = f"{max(size[0], _BAR_WIDTH)}px"  # or the status line would push the sliders to and fro
        top = widgets.HBox([left, panel.widget], layout={"flex_flow": "row wrap", "grid_gap": "0 8px"})
        self.root = widgets.VBox([top, self._message, hider])

    def display(self, pixels: Pixels) -> None:
        self._output("still", self._still(pixels))
        bundle = self.root._repr_mimebundle_() | {"text/plain": "Run this cell to play it."}
        self._output("live", bundle)

    def keep_still(self, pixels: Pixels) -> None:
        if not np.array_equal(pixels, self._kept):
            self._output("still", self._still(pixels), update=True)

    def send(self, pixels: Pixels) -> None:
        self.canvas.send_frame(resized(pixels, self.size))

    def tell(self, text: str, note: str) -> None:
        style = "color: var(--jp-error-color1, red); white-space: pre-wrap; line-height: 1.3"
        error = f'<pre style="{style}">{html.escape(text)}</pre>' if text else ""
        self._message.value = html.escape(note) + error

    def leave_still(self, pixels: Pixels) -> None:
        self.keep_still(pixels)
        self._output("live", {"text/plain": ""}, update=True)

    def close(self) -> None:
        close_all(self.root)

    def _output(self, name: str, bundle: dict[str, Any], *, update: bool = False) -> None:
        if get_ipython():  # in a plain script, `display` would print the bundle
            display(bundle, raw=True, display_id=f"{self._id}-{name}", update=update)

    def _still(self, pixels: Pixels) -> dict[str, str]:
        self._kept = pixels
        Image.fromarray(resized(pixels, self.size)[..., :3]).save(file := io.BytesIO(), "JPEG", quality=90)
        source = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
        picture = f'<img class="{self._id}" width="{self.size[0]}" alt="A still frame" src="{source}">'
        return {"text/html": picture, "text/plain": "<A still frame>"}
