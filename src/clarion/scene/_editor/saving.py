"""Keeps an editor and its file together: saving, reloading, and the questions that guard unsaved changes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from clarion.errors import Error
from clarion.render.viewer import Answer, Question
from clarion.scene._editor.draft import Draft, first_draft
from clarion.scene._editor.file_watch import FileWatch
from clarion.scene._editor.history import History
from clarion.scene._editor.merging import merged
from clarion.scene._editor.scene_file import SceneFile, relocate
from clarion.scene._file.scene import Scene

if TYPE_CHECKING:
    from clarion.scene._editor.editor import Editor

_VIEW = "position", "target", "azimuth", "elevation", "zoom"  # the camera's settings that the mouse changes


class Saving:
    def __init__(self, editor: Editor, scene: Scene) -> None:
        self.file, self.watch = SceneFile(scene), FileWatch(scene.files)
        self.question: Question | None = None
        self.load_error: str | None = None  # why the file on the disk is not what plays
        self.may_close = False
        self._editor = editor

    @property
    def is_unsaved(self) -> bool:
        return self._editor.history.is_unsaved

    @property
    def name(self) -> str:
        return self.file.path.stem

    def answer(self, answer: Answer) -> None:
        self.question = None
        answer.action()

    def save(self, then: Callable[[], None] = lambda: None) -> bool:
        """Returns whether all changes are now saved. `then` is called once they are, which may be after a question."""

        def finish(*, keeps_keyframes: bool = False) -> bool:
            if keeps_keyframes:
                self._editor.restore_camera(_VIEW)
            if is_saved := self._write():
                then()
            return is_saved

        if not self._would_lose_camera_keyframes():
            return finish()
        self._ask(
            "You have moved a camera that has keyframes.",
            Answer("K", "Keep the keyframes, and save the rest", partial(finish, keeps_keyframes=True)),
            Answer("R", "Replace them with this view", finish),
            cancel="Do not save yet",
        )
        return False

    def ask_to_close(self) -> None:
        """Sets `may_close`, at once or when the user has answered."""
        if not self.is_unsaved:
            return self._close()
        self._ask(
            f"{self.name} has unsaved changes.",
            Answer("S", "Save them and close", partial(self.save, then=self._close)),
            Answer("D", "Drop them and close", self._close),
            cancel="Keep working",
        )

    def rescue(self) -> None:
        """Writes unsaved changes to a file of their own, when the run ends with no chance to ask."""
        if self.is_unsaved and not self.may_close:
            try:
                text = self._text()
            except Error:  # A file that needs mending is better than none.
                text = self._editor.history.present.unchecked(self._editor.player.scene)
            self._save_copy("There were unsaved changes, so a copy is saved", "-unsaved", text)

    def poll(self) -> None:
        """Reloads if one of the scene's files has been saved. Unsaved changes are kept, or asked about."""
        if self.question is not None or not self.watch.changed():
            return
        editor, file = self._editor, self.file
        if not (file.is_preview or file.is_changed_elsewhere() or not file.path.exists()):  # a mesh or another asset
            return self._restart(lambda: editor.history.present.scene(file.path), editor.history.present)
        if (scene := self._read()) is None:
            return
        if not self.is_unsaved:
            self._reload(scene, merging=False)
        elif file.is_preview or self._has_only_moved_camera(scene):
            self._reload(scene, merging=True)
        else:
            self._ask_about_conflict(scene)

    def _write(self) -> bool:
        """Writes the file, or a copy if the file must stay as it is. Returns whether all changes are now saved."""
        editor, file = self._editor, self.file
        editor.end_step()
        if fault := editor.refused_setting():
            editor.report(f"Not saved, as the scene would not start. {fault}")
            return False
        if reason := file.why_not_writable():
            return self._save_copy(f"{reason}, so a copy is saved")
        if not self.is_unsaved and file.path.exists():
            editor.notify("There are no changes to save.")
            return True
        try:
            text = self._text()
            if file.is_changed_elsewhere():
                self._ask_about_conflict(self._read())
                return False
            file.write(text, file.path)
        except Error as error:
            editor.report(f"Not saved. {error}")
            return False
        self._note_saved()
        editor.report(f"Saved {file.path.resolve()}")
        return True

    def _would_lose_camera_keyframes(self) -> bool:
        """People move the camera just to look round, which must not cost them its animation."""
        history = self._editor.history
        unsaved = history.present.values.keys() - history.saved.values.keys()
        return any(
            ("camera", name) in unsaved and self._editor.player.has_keyframes(("camera", name)) for name in _VIEW
        )

    def _close(self) -> None:
        self.may_close = True

    def _ask(self, text: str, *answers: Answer, cancel: str) -> None:
        self.question = Question(text, (*answers, Answer("Esc", cancel, lambda: None)))

    def _ask_about_conflict(self, scene: Scene | None) -> None:
        """`scene` is what the file now gives, if it loads."""
        answers = []
        if scene is not None and self._merged(scene) is not None:
            answers.append(Answer("M", "Merge: load it, with my changes on top", partial(self._reload, merging=True)))
        if scene is not None:
            answers.append(Answer("L", "Load it, and drop my changes", partial(self._reload, merging=False)))
        answers.append(Answer("C", "Save my version as a copy", lambda: self._save_copy("A copy is saved")))
        text = f"{self.file.path.name} was changed elsewhere, and there are unsaved changes here."
        self._ask(text, *answers, cancel="Decide later")

    def _text(self) -> str:
        path = self.file.path.with_suffix(".toml") if self.file.is_preview else self.file.path
        return self._editor.history.present.written(self._editor.player.scene, path)

    def _save_copy(self, message: str, label: str = "", text: str | None = None) -> bool:
        """The copy is the file that is edited from then on."""
        editor, file = self._editor, self.file
        assets = editor.player.scene.files[0 if file.is_preview else 1 :]
        try:
            text, copy = text or self._text(), file.prepare_copy(assets, label)
            relocated = partial(relocate, source=file.path, assets=assets, copy=copy)
            file.write(relocated(text), copy)
            editor.history.rewrite(relocated)
            self._note_saved()
            editor.report(f"{message}: {copy.resolve()}")
            editor.player.scene = editor.history.present.scene(copy)
        except Error as error:
            editor.report(f"Not saved. {error}" if self.is_unsaved else str(error))
            return False
        self.watch.follow(editor.player.scene.files)
        return True

    def _note_saved(self) -> None:
        self._editor.history.saved, self.load_error = self._editor.history.present, None
        self.watch.accept(self.file.path)

    def _read(self) -> Scene | None:
        try:
            return Scene(self.file.path, up=self._editor.player.scene._up)
        except Error as error:
            self.load_error = str(error)
            return None

    def _reload(self, scene: Scene | None = None, *, merging: bool) -> None:
        if (scene := scene or self._read()) is None:
            return
        loaded = first_draft(scene)
        if (draft := self._merged(scene) if merging else loaded) is None:  # The file has changed once more.
            return self._ask_about_conflict(scene)
        self._restart(lambda: scene, draft)
        if self.load_error is None:
            self.file, self._editor.history = SceneFile(scene), History(loaded)
            self._editor.history.present = draft
            self._editor.end_step()

    def _restart(self, read: Callable[[], Scene], draft: Draft) -> None:
        try:
            scene = read()
            self.watch.follow(scene.files)
            self._editor.start_again(scene, draft)
            self.load_error = None
        except Error as error:
            self.load_error = str(error)

    def _merged(self, scene: Scene) -> Draft | None:
        """The file's new scene with the unsaved values, unless it is unclear where they belong."""
        player, present, saved = self._editor.player, self._editor.history.present, self._editor.history.saved
        if present.text != saved.text or saved.values.keys() - present.values.keys():
            return None
        values = {key: present.values[key] for key in present.differences(saved)}
        if self.file.is_preview:
            return Draft(first_draft(scene).text, values)
        return merged(values, player.scene, self.file.table(), scene)

    def _has_only_moved_camera(self, scene: Scene) -> bool:
        """Whether that is the only unsaved change, and the file's camera is as it was. Nothing is then in conflict."""
        draft = self._merged(scene)
        if draft is None or any(key[0] != "camera" for key in draft.values):
            return False
        return draft.table().get("camera") == self.file.table().get("camera")
