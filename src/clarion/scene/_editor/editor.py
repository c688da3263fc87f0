"""A scene that plays while it is edited."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from clarion.compute import Context
from clarion.errors import Error, SceneError
from clarion.particles import Collider, Emitter, Force
from clarion.records import Record, as_color, settings
from clarion.render import Camera
from clarion.scene._editor.draft import Draft, first_draft
from clarion.scene._editor.history import History
from clarion.scene._editor.live_player import LivePlayer
from clarion.scene._editor.new_tables import FAMILIES, addable_kinds, new_table
from clarion.scene._editor.recorder import Recorder
from clarion.scene._editor.saving import Saving
from clarion.scene._editor.statements import Key, key_text
from clarion.scene._editor.timeline import Timeline
from clarion.scene._file.scene import Scene

_MOST_VIDEO_FRAMES = 2  # the most that one frame of the window advances; a slower device plays in slow motion
_LOOKS = "camera", "render", "light", "solids", "appearance"  # the tables that the simulation does not read


class Editor:
    """Its commands raise no Error: they tell `notify` what went wrong, and leave the scene as it was.

    `report` is told of each file that is written. `options` are those of `Player`.
    """

    def __init__(
        self,
        ctx: Context,
        scene: Scene,
        *,
        notify: Callable[[str], None],
        report: Callable[[str], None],
        on_new_player: Callable[[LivePlayer], None] = lambda player: None,
        **options: Any,
    ) -> None:
        self.notify, self.report = notify, report
        self._ctx, self._options, self._on_new_player = ctx, options, on_new_player
        self._recorder: Recorder | None = None
        self._is_paused = False
        self.history = History(first_draft(scene))
        self.saving = Saving(self, scene)
        self._adopt(self._started(scene, self.history.present))

    @property
    def is_recording(self) -> bool:
        return self._recorder is not None

    def step(self, seconds: float, size: tuple[int, int]) -> None:
        """Draws the next frame, `seconds` of the clock later. Raises an Error if the scene cannot run as it is."""
        recorder, player, self._is_paused = self._recorder, self.player, not seconds
        if player.size != size:
            player.size = self._options["size"] = size
            player.draw_at(player.time)  # The timeline may keep the last picture, and there is none of this size.
        player.set_quality(final=recorder is not None)
        seconds = recorder.paced(seconds) if recorder else min(seconds, _MOST_VIDEO_FRAMES / player.fps)
        if self.timeline.step(seconds) and recorder:
            picture = player.read()
            try:
                recorder.write(picture)
            except Error:
                self.toggle_recording()  # which meets the same failure, and tells of it

    def change(self, record: Record, name: str, value: Any) -> None:
        """Sets one of a record's settings, as part of the step that `end_step` ends."""
        if self.player.key_of(record) is None:  # It belongs to a player that has just been replaced.
            return
        before = self.history.present
        try:
            draft = Draft(before.text, self.player.values_with(record, name, value))
        except Error as error:
            return self.notify(str(error))
        self._follow(draft, jumps=self._is_paused)
        self.history.present = draft
        if frozen := [key for key in draft.values if key not in before.values and self.player.has_keyframes(key)]:
            self.notify(f"{key_text(frozen[0])} no longer follows its keyframes. Ctrl+Z brings them back.")

    def refused_setting(self) -> str | None:
        """Why the settings do not go together, if they do not."""
        try:
            self.player.draw_at(self.player.time)
        except Error as error:  # Any but a SceneError is about this run, and not about the settings.
            return str(error) if isinstance(error, SceneError) else None
        return None

    def end_step(self) -> None:
        self.history.end_step()

    def is_changed(self, record: Record) -> bool:
        """Whether it has a setting that is not saved."""
        table, present, saved = self.player.key_of(record), self.history.present, self.history.saved
        keys = present.differences(saved) if present.text == saved.text else present.values
        tables = map(self.player.table_of, keys)
        return any(each == table or (table and each[: len(table)] == table) for each in tables)

    def can_move(self, direction: int) -> bool:
        return self.history.neighbour(direction) is not None

    def move(self, direction: int) -> None:
        """Undoes a step (-1), or redoes one (1)."""
        verb, before = "undo" if direction < 0 else "redo", self.history.present
        if (draft := self.history.neighbour(direction)) is None:
            return self.notify(f"There is nothing to {verb}.")
        if self._show(draft):
            self.history.move(direction)
            changes = ", ".join(map(key_text, draft.differences(before)))
            self.notify(f"{verb.title()}: {changes if draft.text == before.text else 'adding or removing'}")

    def restore_camera(self, names: Iterable[str] = settings(Camera)) -> None:
        """Puts these of its settings back as they were saved."""
        present, saved, keys = self.history.present, self.history.saved, {("camera", name) for name in names}
        values = {key: each for key, each in present.values.items() if key not in keys}
        values |= {key: each for key, each in saved.values.items() if key in keys}
        self._take_step(Draft(present.text, values))

    def addable(self, system: int) -> dict[str, list[str]]:
        """The kinds that `add` takes, for each family."""
        return {family: addable_kinds(self.player.scene._systems[system], family) for family in FAMILIES}

    def add(self, system: int, family: str, kind: str) -> None:
        scene = self.player.scene
        plan, view = scene._systems[system], self.player.renderer.view
        assert view is not None
        if self._take_step(self.history.present.adding(scene, system, family, new_table(plan, family, kind, view))):
            pooled = sum(entry.record.pool for entry in plan.lists["emitters"])
            if family == "emitters" and pooled >= plan.population.record.capacity:
                self.notify("A pool takes all the particles. For this emitter to have any, raise `capacity`.")

    def can_remove(self, record: Record) -> bool:
        return isinstance(record, Emitter | Force | Collider)

    def remove(self, record: Record) -> None:
        if (key := self.player.key_of(record)) is not None:
            try:
                self._take_step(self.history.present.removing(self.player.scene, key))
            except Error as error:
                self.notify(str(error))

    def toggle_recording(self) -> None:
        recorder, self._recorder = self._recorder, None
        try:
            if recorder is None:
                suffix = ".mov" if as_color(self.player._look.background)[3] < 1 else ".mp4"  # MP4 has no alpha
                self._recorder = Recorder(self.saving.name, suffix, self.player.fps, self.player.size)
                return self.notify(f"Recording {self._recorder.path}. V stops.")
            recorder.writer.close()
        except Error as error:
            return self.report(str(error))
        if count := recorder.writer.count:
            self.report(f"Wrote {recorder.path.resolve()}: {count:,} frame{'s' * (count != 1)}")
        else:
            self.notify("Nothing was played, so there is no video.")

    def start_again(self, scene: Scene, draft: Draft) -> None:
        """Plays the scene of a draft's text from the start. If that raises an Error, the last one goes on."""
        player = self._started(scene, draft)
        self.player.release()
        self._adopt(player)

    def release(self) -> None:
        """Ends any recording, and keeps changes that the user could not be asked about."""
        try:
            self.saving.rescue()
            if self._recorder:
                self.toggle_recording()
        finally:
            self.player.release()

    def _take_step(self, draft: Draft) -> bool:
        self.history.end_step()
        if is_shown := self._show(draft):
            self.history.present = draft
            self.history.end_step()
        return is_shown

    def _show(self, draft: Draft) -> bool:
        """Makes the player follow the draft, and returns whether it could."""
        if draft.text == self.history.present.text:
            self._follow(draft, jumps=True)
            return True
        time = self.timeline.time if self.timeline.goal is None else self.timeline.goal
        try:
            self.start_again(draft.scene(self.saving.file.path), draft)
        except Error as error:
            self.notify(str(error))
            return False
        self.saving.watch.follow(self.player.scene.files)
        if time <= self.timeline.end:  # Beyond the scene's duration, catching up could take very long.
            self.timeline.seek(time)
        return True

    def _follow(self, draft: Draft, *, jumps: bool) -> None:
        """With `jumps`, what has moved does not sweep the way there, which would fling particles in the next frame."""
        changed = draft.differences(self.history.present)
        if any(map(_changes_the_run, changed)):
            self.timeline.forget()
        self.player.follow(draft.values)
        if jumps:
            self.player.teleport(changed)

    def _started(self, scene: Scene, draft: Draft) -> LivePlayer:
        """A player that has drawn a frame, which proves that its kernels build."""
        player = LivePlayer(self._ctx, scene, draft.values, **self._options)
        try:
            player.set_quality(final=False)
            player.draw_at(0)
        except Error:
            player.release()
            raise
        return player

    def _adopt(self, player: LivePlayer) -> None:
        self.player, self.timeline = player, Timeline(player)
        self._on_new_player(player)


def _changes_the_run(key: Key) -> bool:
    table, *rest = key[2:] if key[0] == "systems" else key
    return table not in _LOOKS or rest == ["trail"]
