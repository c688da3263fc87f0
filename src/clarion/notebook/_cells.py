"""What is known of the notebook: its context, the running cell, and what each cell has left playing."""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

from clarion.compute import Context

if TYPE_CHECKING:
    from clarion.notebook._viewer import Viewer


class Run(NamedTuple):
    """One run of a cell. Outside Jupyter, both ids are None."""

    cell: str | None
    request: str | None


_viewers: dict[Viewer, Run] = {}
_shared_context = functools.cache(Context)


def default_context() -> Context:
    """The notebook's variable `ctx` if that is a Context, and otherwise one that all cells share."""
    own = getattr(_shell(), "user_ns", {}).get("ctx")
    return own if isinstance(own, Context) else _shared_context()


def current_run() -> Run:
    request = _request()
    content = request.get("content", {})
    # Some front ends send no cell's id. The callback of a widget, as in `interact`, counts as a cell.
    cell = request.get("metadata", {}).get("cellId") or content.get("code") or content.get("comm_id")
    return Run(cell, request.get("header", {}).get("msg_id"))


def adopt(viewer: Viewer) -> None:
    """Keeps the viewer until it is closed, or its cell is run again or deleted."""
    _viewers[viewer] = current_run()
    if shell := _shell():  # IPython ignores a second registration.
        shell.events.register("pre_run_cell", close_stale)
        shell.events.register("post_run_cell", _redraw)


def forget(viewer: Viewer) -> None:
    _viewers.pop(viewer, None)


def close_stale(_: object = None) -> None:
    now, deleted = current_run(), _request().get("metadata", {}).get("deletedCells") or ()
    for viewer, run in list(_viewers.items()):
        if run.cell in deleted or (run.cell == now.cell and run.request != now.request):
            viewer._release()  # its outputs have gone


def _redraw(_: object) -> None:
    """Any cell may have changed a setting of a paused viewer, or mended its error."""
    for viewer in _viewers:
        viewer._wake()


def _request() -> dict[str, Any]:
    return getattr(_shell(), "parent_header", None) or {}


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if sys.modules.get("IPython") else None
