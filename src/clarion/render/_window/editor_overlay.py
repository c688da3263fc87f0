"""The editor's keys, its timeline and its questions. They need no ImGui, so they work without the `ui` extra."""

from __future__ import annotations

from typing import TYPE_CHECKING

import glfw

from clarion.render._window.hud import DARK

if TYPE_CHECKING:
    from clarion.render._window.editing import Answer, Editor, Question
    from clarion.render._window.glfw_window import InputEvent
    from clarion.render._window.painter import Painter
    from clarion.render._window.panel import Panel
    from clarion.render._window.window import Window

HELP = """\
Ctrl+S: save the scene.  Ctrl+Z: undo.  Ctrl+Y: redo.  V: record a video.
Drag the timeline: go to a time.  Left arrow: one frame back.  Home: to the start."""
HEIGHT = 31  # of the timeline, in points
_CLOCK_WIDTH, _MARGIN = 128, 12
_TRACK, _PLAYED, _MARK, _RED = (58, 62, 76), (66, 120, 200), (235, 238, 245), (190, 30, 40)
_DIALOG, _BUTTON, _BUTTON_LIT = (36, 40, 54), (46, 74, 118), (66, 120, 200)

Box = tuple[float, float, float, float]  # left, top, right, bottom


class EditorOverlay:
    def __init__(self, window: Window, editor: Editor, panel: Panel) -> None:
        self._window, self._editor, self._panel = window, editor, panel
        self._bar: Box | None = None  # while it is shown
        self._track = 0.0, 1.0  # the columns of the timeline's ends
        self._scrubbed: float | None = None  # during a drag, the time at the timeline's end
        self._buttons: dict[Answer, Box] = {}
        self._pointer = 0.0, 0.0

    def consumes(self, event: InputEvent, *, is_busy: bool) -> bool:
        """Acts on the event if it is the editor's. `is_busy` says that the mouse is another's."""
        self._pointer = event.x, event.y
        if event.kind == "release" and event.code == 0:
            self._scrubbed = None
        if event.kind in ("release", "key up"):  # Whoever saw the press must see this too.
            return False
        if (question := self._editor.saving.question) is not None:
            self._answer(question, event)
            return True
        if event.kind.startswith("key"):
            return self._take_key(event)
        if (
            event.kind == "press"
            and event.code == 0
            and not is_busy
            and self._bar
            and _holds(self._bar, event.x, event.y)
        ):
            if event.x < self._track[0] - _MARGIN:  # the clock is a button
                self._window.paused ^= True
                return True
            self._scrubbed = self._editor.timeline.end
        if self._scrubbed is not None:
            left, right = self._track
            self._go_to(min(max((event.x - left) / (right - left), 0), 1) * self._scrubbed)
        return self._scrubbed is not None

    def draw_timeline(self, painter: Painter, bottom: float, *, visible: bool) -> float:
        """Draws it above the row `bottom`, and returns its own top."""
        self._bar = None
        if not visible:
            return bottom
        timeline, scale, width = self._editor.timeline, painter.scale, painter.size[0]
        top, left = bottom - HEIGHT * scale, (_CLOCK_WIDTH + _MARGIN) * scale
        self._bar, self._track = (0, top, width, bottom), (left, max(width - _MARGIN * scale, left + 1))
        span, middle = self._track[1] - left, (top + bottom) / 2
        goal = timeline.time if timeline.goal is None else timeline.goal
        played, marked = (span * min(each / timeline.end, 1) for each in (timeline.time, goal))
        painter.box((0, top), (width, bottom - top), DARK)
        painter.box((left, middle - 3 * scale), (span, 6 * scale), _TRACK)
        painter.box((left, middle - 3 * scale), (played, 6 * scale), _RED if self._editor.is_recording else _PLAYED)
        painter.box((left + marked - 2 * scale, middle - 9 * scale), (4 * scale, 18 * scale), _MARK)
        decimals = 2 if self._window.paused else 1  # Text that changed in every frame would take time to set.
        clock = f"{goal:.{decimals}f} / {timeline.end:.1f} s" + " ..." * (timeline.goal is not None)
        painter.place(painter.text("clock", clock, DARK), (0, top))
        return top

    def draw_question(self, painter: Painter) -> None:
        self._buttons = {}
        if (question := self._editor.saving.question) is None:
            return
        gap = round(8 * painter.scale)
        heading = painter.text("question", question.text, _DIALOG, margin=2 * gap)
        row = HEIGHT * painter.scale
        labels = {each: f"{each.key}:  {each.label}" for each in question.answers}
        inner = max(heading.width, min(320 * painter.scale, painter.size[0] - 2 * gap))
        height = heading.height + len(labels) * (row + gap) + 2 * gap
        left, top = (painter.size[0] - inner) // 2, max((painter.size[1] - height) // 2, 0) + gap
        painter.box((left - gap - 1, top - gap - 1), (inner + 2 * gap + 2, height + 2), _PLAYED)
        painter.box((left - gap, top - gap), (inner + 2 * gap, height), _DIALOG)
        painter.place(heading, (left, top))
        top += heading.height + gap
        for answer, label in labels.items():
            box = self._buttons[answer] = left, top, left + inner, top + row
            color = _BUTTON_LIT if _holds(box, *self._pointer) else _BUTTON
            painter.box((left, top), (inner, row), color)
            painter.place(painter.text(f"answer {answer.key}", label, color), (left, top))
            top += row + gap

    def _answer(self, question: Question, event: InputEvent) -> None:
        for answer in question.answers:
            code = glfw.KEY_ESCAPE if answer.key == "Esc" else ord(answer.key)
            is_clicked = event.code == 0 and answer in self._buttons and _holds(self._buttons[answer], event.x, event.y)
            if (event.kind == "key down" and event.code == code) or (event.kind == "press" and is_clicked):
                return self._editor.saving.answer(answer)

    def _take_key(self, event: InputEvent) -> bool:
        editor, is_first = self._editor, event.kind == "key down"
        if event.control and event.code == glfw.KEY_S:
            if is_first and self._panel.is_typing:
                self._panel.enter_typed_value(then=editor.saving.save)
            elif is_first:
                editor.saving.save()
        elif self._panel.is_typing:
            return False
        elif event.control and event.code in (glfw.KEY_Z, glfw.KEY_Y):
            editor.move(1 if event.shift or event.code == glfw.KEY_Y else -1)
        elif event.code == glfw.KEY_LEFT:
            self._window.paused = True
            editor.timeline.seek_previous_frame()
        elif event.code == glfw.KEY_HOME:
            self._go_to(0)
        elif event.code in (glfw.KEY_V, glfw.KEY_C):
            if is_first and not event.control:
                (editor.toggle_recording if event.code == glfw.KEY_V else editor.restore_camera)()
        else:
            return False
        return True

    def _go_to(self, time: float) -> None:
        self._window.paused = True
        self._editor.timeline.seek(time)


def _holds(box: Box, x: float, y: float) -> bool:
    return box[0] <= x < box[2] and box[1] <= y < box[3]
